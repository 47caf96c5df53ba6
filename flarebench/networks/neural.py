"""Any `nn.Module` on standardised frames, ours or the user's, as a `Network`."""

import torch
from torch import Tensor, nn

from data_prep.plumbing.errors import InputError
from flarebench.data.batches import Inputs
from flarebench.data.datamodule import FlareDataModule
from flarebench.networks.augmentation import Augmentation
from flarebench.networks.network import Network
from flarebench.networks.preprocess import Preprocess

NORMALISATION_SAMPLES = 256


class Neural(Network):
    """`net(frames, usable)` takes B × channels × 4 × H × W floats and B × channels × 4 booleans; it gives B scores."""

    def __init__(
        self, net: nn.Module, preprocess: Preprocess, corrected: bool, survives_missing_channels: bool
    ) -> None:
        super().__init__(preprocess.channels, corrected, survives_missing_channels)
        self.preprocess, self.net = preprocess, net

    def prepare(self, data: FlareDataModule) -> None:
        batches = (
            batch.inputs.to(self.preprocess.mean.device) for batch in data.in_order("train", NORMALISATION_SAMPLES)
        )
        self.preprocess.fit((inputs, self.darkening(inputs.day)) for inputs in batches)

    def forward(self, inputs: Inputs, augmentation: Augmentation | None = None) -> Tensor:
        if augmentation is not None:
            inputs = inputs._replace(usable=augmentation.hide(inputs.usable))
        with torch.autocast(inputs.images.device.type, enabled=False):
            frames = self.preprocess(inputs, self.darkening(inputs.day))
            if augmentation is not None:
                frames = augmentation(frames)
        scores = self.net(frames, inputs.usable)
        if scores.numel() != frames.shape[0]:
            raise InputError(
                f"{type(self.net).__name__} returned the shape {tuple(scores.shape)} for {len(frames)} samples. "
                "Return one score a sample."
            )
        return scores.flatten().float()

    def embed(self, inputs: Inputs) -> Tensor:
        """What enters the last linear layer."""
        seen: list[Tensor] = []
        layers = [layer for layer in self.net.modules() if isinstance(layer, nn.Linear)]
        if not layers:
            raise InputError(f"{type(self.net).__name__} has no nn.Linear whose input could serve as an embedding.")
        hooks = [layer.register_forward_pre_hook(lambda _, given: seen.append(given[0])) for layer in layers]
        try:
            self(inputs)
        finally:
            for hook in hooks:
                hook.remove()
        return seen[-1].reshape(len(inputs.images), -1).float()

    def start_from(self, other: "Neural") -> None:
        """Take the other's weights, but not its normalisation, which belongs to its data."""
        ours, theirs = self.net.state_dict(), other.net.state_dict()
        for key, weight in theirs.items():
            if key in ours and weight.ndim == 4 and weight.shape[1] != ours[key].shape[1]:
                theirs[key] = spread_over_planes(weight, ours[key].shape[1])
        if {key: w.shape for key, w in theirs.items()} != {key: w.shape for key, w in ours.items()}:
            raise InputError("The weights of init_from don't fit this network. Give model the arguments that it had.")
        self.net.load_state_dict(theirs)


def neural_part(network: Network) -> Neural:
    return next(part for part in network.modules() if isinstance(part, Neural))


def spread_over_planes(weight: Tensor, planes: int) -> Tensor:
    """A first convolution for another number of planes, with the same response to a grey image."""
    return weight.sum(dim=1, keepdim=True).repeat(1, planes, 1, 1) / planes
