"""Preprocessing: uint8 frames to a network's input planes, on the device."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from data_prep.channels import SIZE, STEP_MINUTES, STEPS

ZERO_FIELD = 127.5  # the grey level of 0 gauss in a magnetogram


class Planes(nn.Module):
    """Resize, standardise, and stack channels × time steps as planes.

    An unusable frame is replaced by the channel's nearest usable one in time; a channel with none is all zero.
    """

    mean: Tensor
    std: Tensor
    gaps: Tensor
    polarity: Tensor

    def __init__(self, channels: tuple[str, ...], size: int) -> None:
        super().__init__()
        self.size = size
        minutes = torch.tensor(STEP_MINUTES, dtype=torch.float32)
        signs = torch.tensor([-1.0 if name == "magnetogram" else 1.0 for name in channels])
        self.register_buffer("mean", torch.zeros(len(channels)))
        self.register_buffer("std", torch.ones(len(channels)))
        self.register_buffer("gaps", (minutes[:, None] - minutes).abs(), persistent=False)
        self.register_buffer("polarity", signs, persistent=False)

    def fit(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Take each channel's mean and deviation from the usable frames of training samples."""
        count = total = squares = torch.zeros_like(self.mean, dtype=torch.float64)
        for images, usable in batches:
            pixels = images[..., ::4, ::4].double()
            count = count + usable.sum((0, 2))
            total = total + (pixels.mean((-2, -1)) * usable).sum((0, 2))
            squares = squares + (pixels.square().mean((-2, -1)) * usable).sum((0, 2))
        mean, square = total / count.clamp(min=1), squares / count.clamp(min=1)
        self.std.copy_((square - mean**2).clamp(min=1).sqrt())
        self.mean.copy_(torch.where(self.polarity < 0, ZERO_FIELD, mean))  # so that −x reverses polarity

    def forward(self, images: Tensor, usable: Tensor) -> Tensor:
        nearest = torch.where(usable.unsqueeze(2), self.gaps, 1e6).argmin(dim=-1).flatten()
        first = torch.arange(nearest.shape[0], device=images.device) // STEPS * STEPS
        frames = images.flatten(0, 2).index_select(0, first + nearest)
        x = self._resize(frames.view(-1, usable.shape[1] * STEPS, SIZE, SIZE).float())
        scale = (usable.any(dim=2) / self.std).repeat_interleave(STEPS, dim=1)
        return x.sub_(self.mean.repeat_interleave(STEPS)[:, None, None]).mul_(scale[..., None, None])

    def flip_at_random(self, x: Tensor) -> Tensor:
        """Mirror each sample north–south and east–west by chance. A mirror reverses magnetic polarity."""
        polarity = self.polarity.repeat_interleave(STEPS)[:, None, None]
        for axis in (-2, -1):
            x = torch.where(torch.rand(len(x), 1, 1, 1, device=x.device) < 0.5, x.flip(axis) * polarity, x)
        return x

    def _resize(self, x: Tensor) -> Tensor:
        if SIZE // self.size > 1:
            x = functional.avg_pool2d(x, SIZE // self.size)
        return x if x.shape[-1] == self.size else functional.interpolate(x, self.size, mode="bilinear")


def hide_at_random(usable: Tensor, chance: float) -> Tensor:
    """Drop frames and whole channels, so that a model learns to do without, but never all of a sample."""
    frames = torch.rand(usable.shape, device=usable.device) >= chance
    channels = torch.rand(*usable.shape[:2], 1, device=usable.device) >= chance
    kept = usable & frames & channels
    return torch.where(kept.flatten(1).any(dim=1)[:, None, None], kept, usable)


def frame_brightness(images: Tensor, usable: Tensor) -> np.ndarray:
    """Each frame's mean grey level, NaN if it is unusable."""
    return images[..., ::4, ::4].float().mean((-2, -1)).where(usable, torch.nan).cpu().numpy()
