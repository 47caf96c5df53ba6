"""The one contract that training, forecasting and export rely on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn

from data_prep.channels import NOAA, image_channels
from data_prep.noaa import FEATURES
from flarebench.data.batches import Inputs
from flarebench.data.datamodule import FlareDataModule
from flarebench.networks.augmentation import Augmentation
from flarebench.networks.darkening import Darkening


class Network(nn.Module, ABC):
    """Raw `Inputs` in, one score a sample out. Preprocessing is inside, so no caller can do it differently."""

    def __init__(self, channels: tuple[str, ...], corrected: bool, survives_missing_channels: bool = True) -> None:
        super().__init__()
        self.channels, self.image_channels = channels, image_channels(channels)
        self.corrected = corrected
        self.darkening = Darkening(self.image_channels, corrected)
        count = len(self.image_channels)
        self.fewest_channels = max(1, math.ceil(count / 2) if survives_missing_channels else count)

    def has_enough_images(self, inputs: Inputs) -> Tensor:
        """With fewer channels, no skill has been measured."""
        return inputs.usable.any(dim=2).sum(dim=1) >= self.fewest_channels

    def can_answer(self, inputs: Inputs) -> Tensor:
        if NOAA not in self.channels:
            return self.has_enough_images(inputs)
        # A region that NOAA doesn't list, such as a mistyped one, has no flares and would pass for quiet.
        listed = ~inputs.noaa[:, FEATURES.index("limb")].isnan()
        return listed | self.has_enough_images(inputs) if self.image_channels else listed

    @abstractmethod
    def prepare(self, data: FlareDataModule) -> None:
        """Fit, on the training samples, whatever has a closed form."""

    @abstractmethod
    def forward(self, inputs: Inputs, augmentation: Augmentation | None = None) -> Tensor:
        """Only a training step gives an `augmentation`."""

    @abstractmethod
    def embed(self, inputs: Inputs) -> Tensor:
        """The features from which the score is computed: B × width."""


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Without dropout, and without BatchNorm learning from the samples. Each layer then gets its own mode back."""
    modes = {layer: layer.training for layer in network.modules()}
    network.eval()
    try:
        yield
    finally:
        for layer, training in modes.items():
            layer.training = training
