"""Ridge regression on a few features of each channel, fitted in closed form."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from flarebench.models.features import PER_CHANNEL, physical_measures, pixel_statistics
from flarebench.models.settings import PHYSICAL, STATS

# The penalty is in samples per feature, so it fades on a larger dataset.
FEATURES_AND_PENALTY = {STATS: (pixel_statistics, 5.0), PHYSICAL: (physical_measures, 30.0)}
MAX_DEVIATIONS = 4.0


class Ridge(nn.Module):
    """Holds one regression for each subset of channels, so that the others make up for a missing one."""

    mean: Tensor
    std: Tensor
    weights: Tensor
    intercept: Tensor

    def __init__(self, name: str, channels: tuple[str, ...]) -> None:
        super().__init__()
        self.channels = channels
        self.measure, self.penalty = FEATURES_AND_PENALTY[name]
        self.register_buffer("mean", torch.zeros(len(channels), PER_CHANNEL))
        self.register_buffer("std", torch.ones(len(channels), PER_CHANNEL))
        self.register_buffer("weights", torch.zeros(2 ** len(channels), len(channels) * PER_CHANNEL))
        self.register_buffer("intercept", torch.zeros(()))

    def features(self, images: Tensor, usable: Tensor) -> Tensor:
        parts = [self.measure(images[:, k], usable[:, k], name) for k, name in enumerate(self.channels)]
        return torch.stack(parts, dim=1)

    def fit(self, batches: Iterable[tuple[Tensor, Tensor]], target: Tensor, weight: Tensor) -> None:
        parts = [(self.features(images, usable), usable.any(dim=2)) for images, usable in batches]
        features, seen = (torch.cat(column) for column in zip(*parts, strict=True))
        share = (weight[:, None] * seen)[..., None]
        share = share / share.sum(0).clamp(min=1e-9)
        self.mean.copy_((features * share).sum(0))
        self.std.copy_(((features - self.mean).square() * share).sum(0).sqrt().clamp(min=1e-2))
        weight = weight.double() / weight.sum()
        self.intercept.copy_(weight @ target.double())

        z = self._standardised(features, seen).double()
        covariance, relation = (z.T * weight) @ z, (z.T * weight) @ (target - self.intercept).double()
        channel = torch.arange(z.shape[1], device=z.device) // self.mean.shape[1]
        for subset in range(1, len(self.weights)):
            used = (subset >> channel & 1).bool()
            penalty = self.penalty * used.sum() * weight.square().sum()
            system = covariance[used][:, used] + penalty * torch.eye(int(used.sum()), device=z.device)
            self.weights[subset, used] = torch.linalg.solve(system, relation[used]).float()

    def forward(self, images: Tensor, usable: Tensor) -> Tensor:
        seen = usable.any(dim=2)
        subset = (seen * 2 ** torch.arange(seen.shape[1], device=seen.device)).sum(1)
        return (self._standardised(self.features(images, usable), seen) * self.weights[subset]).sum(1) + self.intercept

    def _standardised(self, features: Tensor, seen: Tensor) -> Tensor:
        z = ((features - self.mean) / self.std).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return (z * seen[..., None]).flatten(1)
