"""A neural network on the images, combined with a ridge regression."""

from abc import abstractmethod

import torch
from torch import Tensor

from flarebench.data.batches import Inputs
from flarebench.data.datamodule import FlareDataModule
from flarebench.networks.augmentation import Augmentation
from flarebench.networks.network import Network
from flarebench.networks.neural import Neural
from flarebench.networks.ridge import Ridge


class Combined(Network):
    """Where the images are too few for the neural network, the regression answers alone.

    `ridge_scale` brings the regression's scores to the network's scale.
    """

    def __init__(self, channels: tuple[str, ...], neural: Neural, ridge: Ridge, ridge_scale: float) -> None:
        super().__init__(channels, neural.corrected)
        self.neural, self.ridge, self.ridge_scale = neural, ridge, ridge_scale
        self.fewest_channels = neural.fewest_channels

    def prepare(self, data: FlareDataModule) -> None:
        self.neural.prepare(data)
        self.ridge.prepare(data)

    def embed(self, inputs: Inputs) -> Tensor:
        return torch.cat([self.neural.embed(inputs), self.ridge.embed(inputs)], dim=1)

    def forward(self, inputs: Inputs, augmentation: Augmentation | None = None) -> Tensor:
        linear = self.ridge(inputs) * self.ridge_scale
        both = self.combine(self.neural(inputs, augmentation), linear)
        return torch.where(self.has_enough_images(inputs), both, linear)

    @abstractmethod
    def combine(self, neural: Tensor, linear: Tensor) -> Tensor: ...


class Residual(Combined):
    """The network learns what the images add to a regression on NOAA's reports."""

    def combine(self, neural: Tensor, linear: Tensor) -> Tensor:
        return linear + neural


class Blend(Combined):
    """The mean of two models that learn apart, and so err differently."""

    def forward(self, inputs: Inputs, augmentation: Augmentation | None = None) -> Tensor:
        if augmentation is not None:
            return self.neural(inputs, augmentation)
        return super().forward(inputs)

    def combine(self, neural: Tensor, linear: Tensor) -> Tensor:
        return (linear + neural) / 2
