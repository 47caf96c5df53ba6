"""The one contract that training, forecasting and export rely on."""

import math
from abc import ABC, abstractmethod

from torch import Tensor, nn

from flarebench.data.batches import Inputs
from flarebench.data.datamodule import FlareDataModule
from flarebench.networks.augmentation import Augmentation


class Network(nn.Module, ABC):
    """Raw `Inputs` in, one score a sample out. Preprocessing is inside, so no caller can do it differently."""

    def __init__(self, channels: tuple[str, ...], survives_missing_channels: bool = True) -> None:
        super().__init__()
        self.channels = channels
        self.fewest_channels = math.ceil(len(channels) / 2) if survives_missing_channels else len(channels)

    def can_answer(self, inputs: Inputs) -> Tensor:
        """Which samples have enough channels. With fewer, no skill has been measured."""
        return inputs.usable.any(dim=2).sum(dim=1) >= self.fewest_channels

    @abstractmethod
    def prepare(self, data: FlareDataModule) -> None:
        """Fit, on the training samples, whatever has a closed form."""

    @abstractmethod
    def forward(self, inputs: Inputs, augmentation: Augmentation | None = None) -> Tensor:
        """Only a training step gives an `augmentation`."""

    @abstractmethod
    def embed(self, inputs: Inputs) -> Tensor:
        """The features from which the score is computed: B × width."""
