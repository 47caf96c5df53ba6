"""Raw frames in, one score out. Training, forecasting and export all run this module."""

from typing import Self

import torch
from torch import Tensor, nn

from data_prep.channels import STEPS
from flarebench.models import backbones
from flarebench.models.planes import Planes
from flarebench.models.ridge import Ridge
from flarebench.models.settings import LINEAR, Model


class Cnn(nn.Module):
    def __init__(self, name: str, channels: tuple[str, ...], image_size: int, pretrained: bool) -> None:
        super().__init__()
        self.planes = Planes(channels, image_size)
        self.backbone, width = backbones.build(name, len(channels) * STEPS, image_size, pretrained)
        self.head = nn.Linear(width, 1)
        self.bf16 = False

    def forward(self, images: Tensor, usable: Tensor, flips: bool = False) -> Tensor:
        x = self.planes(images, usable)
        if flips:
            x = self.planes.flip_at_random(x)
        x = x.to(torch.bfloat16 if self.bf16 else torch.float32, memory_format=torch.channels_last)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.bf16):
            features = self.backbone(x)
        return self.head(features.float()).squeeze(1)  # in fp32, because bf16 scores tie

    def start_from(self, other: "Cnn") -> None:
        """Take the other's weights, but not its normalisation, which belongs to its data."""
        ours, theirs = self.backbone.state_dict(), other.backbone.state_dict()
        for key, weight in theirs.items():
            if weight.ndim == 4 and weight.shape[1] != ours[key].shape[1]:
                theirs[key] = backbones.spread_over_planes(weight, ours[key].shape[1])
        self.backbone.load_state_dict(theirs)
        self.head.load_state_dict(other.head.state_dict())


class Network(nn.Module):
    """Takes `images` (B × channels × 4 × 256 × 256, uint8) and `usable` (B × channels × 4).

    Nothing is downloaded unless `download` is set, so that loading a checkpoint stays offline.
    """

    def __init__(self, model: Model, channels: tuple[str, ...], image_size: int, download: bool = False) -> None:
        super().__init__()
        self.model, self.channels = model, channels
        self.cnn = (
            None if model.name in LINEAR else Cnn(model.name, channels, image_size, download and model.pretrained)
        )
        self.ridge = Ridge(model.name, channels) if model.name in LINEAR else None

    def place(self, device: torch.device, bf16: bool) -> Self:
        if self.cnn:
            self.cnn.bf16 = bf16
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor, usable: Tensor) -> Tensor:
        (model,) = self.children()
        return model(images, usable)

    @torch.inference_mode()
    def score(self, images: Tensor, usable: Tensor) -> Tensor:
        device = next(self.buffers()).device
        return self.eval()(images.to(device), usable.to(device)).cpu()
