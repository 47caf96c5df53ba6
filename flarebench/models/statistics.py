"""A ridge regression on a few statistics of each channel: the baseline that a network has to beat."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

QUANTILES = (0.9, 0.99, 0.999, 0.9999)
PER_CHANNEL = 2 + len(QUANTILES)
PENALTY_PER_FEATURE = 5.0  # worth this many samples, so it fades on a larger dataset
MAX_DEVIATIONS = 4.0


def pixel_statistics(images: Tensor) -> Tensor:
    """Mean, standard deviation and upper quantiles of each frame, from its histogram."""
    pixels = images.flatten(-2).flatten(0, -2).long()
    share = torch.zeros(pixels.shape[0], 256, device=images.device)
    share = share.scatter_add(1, pixels, share.new_ones(()).expand(pixels.shape)) / pixels.shape[1]
    levels = torch.arange(256.0, device=images.device)
    mean = (share * levels).sum(1)
    deviation = (share * (levels - mean[:, None]) ** 2).sum(1).sqrt()
    quantiles = [(share.cumsum(1) < q).sum(1).float() for q in QUANTILES]
    return torch.stack([mean, deviation, *quantiles], dim=1).view(*images.shape[:-2], PER_CHANNEL)


class Ridge(nn.Module):
    """Holds one regression for each subset of channels, so that the others make up for a missing one."""

    mean: Tensor
    std: Tensor
    weights: Tensor
    intercept: Tensor

    def __init__(self, channels: tuple[str, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(channels), PER_CHANNEL))
        self.register_buffer("std", torch.ones(len(channels), PER_CHANNEL))
        self.register_buffer("weights", torch.zeros(2 ** len(channels), len(channels) * PER_CHANNEL))
        self.register_buffer("intercept", torch.zeros(()))

    def features(self, images: Tensor, usable: Tensor) -> Tensor:
        """B × channels × statistics, averaged over the usable frames."""
        return (pixel_statistics(images) * usable[..., None]).sum(2) / usable.sum(2, keepdim=True).clamp(min=1)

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
            penalty = PENALTY_PER_FEATURE * used.sum() * weight.square().sum()
            system = covariance[used][:, used] + penalty * torch.eye(int(used.sum()), device=z.device)
            self.weights[subset, used] = torch.linalg.solve(system, relation[used]).float()

    def forward(self, images: Tensor, usable: Tensor) -> Tensor:
        seen = usable.any(dim=2)
        subset = (seen * 2 ** torch.arange(seen.shape[1], device=seen.device)).sum(1)
        return (self._standardised(self.features(images, usable), seen) * self.weights[subset]).sum(1) + self.intercept

    def _standardised(self, features: Tensor, seen: Tensor) -> Tensor:
        z = ((features - self.mean) / self.std).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return (z * seen[..., None]).flatten(1)
