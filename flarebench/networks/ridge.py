"""Ridge regression on a few features of each channel, and NOAA's, fitted in closed form."""

from collections.abc import Callable
from itertools import accumulate

import torch
from torch import Tensor

from data_prep.channels import NOAA
from data_prep.noaa import FEATURES
from flarebench.data.batches import Inputs
from flarebench.data.datamodule import FlareDataModule
from flarebench.data.scenarios import JOINT
from flarebench.networks.augmentation import Augmentation
from flarebench.networks.features import PER_CHANNEL
from flarebench.networks.network import Network

MAX_DEVIATIONS = 4.0
Measure = Callable[[Tensor, Tensor, str, Tensor], Tensor]  # as in `features`


class Ridge(Network):
    """Holds one regression for each subset of channels, so that the others make up for a missing one.

    The `penalty` is in samples per feature, so it fades on a larger dataset.
    """

    mean: Tensor
    std: Tensor
    weights: Tensor
    intercept: Tensor
    owner: Tensor

    def __init__(self, channels: tuple[str, ...], measure: Measure, penalty: float, corrected: bool) -> None:
        super().__init__(channels, corrected)
        self.measure, self.penalty = measure, penalty
        widths = [len(FEATURES) if name == NOAA else PER_CHANNEL for name in channels]
        owner = torch.tensor([k for k, width in enumerate(widths) for _ in range(width)])
        self._columns = [slice(end - width, end) for end, width in zip(accumulate(widths), widths, strict=True)]
        self.register_buffer("owner", owner, persistent=False)  # each feature's channel
        self.register_buffer("mean", torch.zeros(len(owner)))
        self.register_buffer("std", torch.ones(len(owner)))
        self.register_buffer("weights", torch.zeros(2 ** len(channels), len(owner)))
        self.register_buffer("intercept", torch.zeros(()))

    def prepare(self, data: FlareDataModule) -> None:
        device = self.mean.device
        features = torch.cat([self.features(batch.inputs.to(device)) for batch in data.in_order("train")])
        target = data.dataset("train").column("target").to(device)
        weight = torch.ones_like(target)
        if data.scenario != JOINT:  # classes count equally, as −1 and 1
            weight[target == 1] = (1 - target).sum() / target.sum()
            target = 2 * target - 1
        self.fit(features, target, weight)

    def features(self, inputs: Inputs) -> Tensor:
        """B × features, NaN for a channel without a usable frame."""
        parts, offsets = [], self.darkening(inputs.day)
        with torch.autocast(inputs.day.device.type, enabled=False):
            for k, name in enumerate(self.image_channels):
                values = self.measure(inputs.images[:, k], inputs.usable[:, k], name, offsets[:, k])
                parts.append(values.where(inputs.usable[:, k].any(dim=1, keepdim=True), torch.nan))
        if NOAA in self.channels:
            parts.append(inputs.noaa.float())
        return torch.cat(parts, dim=1)

    def fit(self, features: Tensor, target: Tensor, weight: Tensor) -> None:
        share = weight[:, None] * ~features.isnan()
        share = share / share.sum(0).clamp(min=1e-9)
        known = features.nan_to_num()
        self.mean.copy_((known * share).sum(0))
        self.std.copy_(((known - self.mean).square() * share).sum(0).sqrt().clamp(min=1e-2))
        weight = weight.double() / weight.sum()
        self.intercept.copy_(weight @ target.double())

        z = self._standardised(features).double()
        covariance = (z.T * weight) @ z
        relation = (z.T * weight) @ (target - self.intercept).double()
        for subset in range(1, len(self.weights)):
            used = (subset >> self.owner & 1).bool()
            penalty = self.penalty * used.sum() * weight.square().sum()
            system = covariance[used][:, used] + penalty * torch.eye(int(used.sum()), device=z.device)
            self.weights[subset, used] = torch.linalg.solve(system, relation[used]).to(self.weights.dtype)

    def forward(self, inputs: Inputs, augmentation: Augmentation | None = None) -> Tensor:
        features = self.features(inputs)
        known = ~features.isnan()
        subset = sum(known[:, columns].any(dim=1).long() * 2**k for k, columns in enumerate(self._columns))
        return ((self._standardised(features) * self.weights[subset]).sum(1) + self.intercept).float()

    def embed(self, inputs: Inputs) -> Tensor:
        return self._standardised(self.features(inputs))

    def _standardised(self, features: Tensor) -> Tensor:
        """An unknown feature takes its mean."""
        z = ((features - self.mean) / self.std).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return z.where(~features.isnan(), 0)
