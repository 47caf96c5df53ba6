"""uint8 frames to standardised floats, on the device."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from data_prep.channels import SIZE, STEP_MINUTES, STEPS
from flarebench.data.batches import Inputs

ZERO_FIELD = 127.5  # the grey level of 0 gauss in a magnetogram


class Preprocess(nn.Module):
    """Crops, fills the gaps in time, shrinks and standardises, giving B × channels × 4 × size × size.

    `offsets`, B × channels, are grey levels to add.

    An unusable frame is replaced by the channel's nearest usable one in time; a channel with none is all zero.
    """

    mean: Tensor
    std: Tensor
    gaps: Tensor

    def __init__(self, channels: tuple[str, ...], size: int, crop: int = SIZE) -> None:
        super().__init__()
        self.channels, self.crop, self.size = channels, crop, min(size, crop)
        minutes = torch.tensor(STEP_MINUTES)
        self.register_buffer("mean", torch.zeros(len(channels)))
        self.register_buffer("std", torch.ones(len(channels)))
        self.register_buffer("gaps", (minutes[:, None] - minutes).abs(), persistent=False)

    def fit(self, batches: Iterable[tuple[Inputs, Tensor]]) -> None:
        """Take each channel's mean and deviation from the usable frames."""
        count = total = squares = torch.zeros(len(self.channels), dtype=torch.float64)
        for inputs, offsets in batches:
            usable = inputs.usable.cpu()
            pixels = self._cropped(inputs.images)[..., ::4, ::4].cpu().double() + offsets.cpu()[..., None, None, None]
            count = count + usable.sum((0, 2))
            total = total + (pixels.mean((-2, -1)) * usable).sum((0, 2))
            squares = squares + (pixels.square().mean((-2, -1)) * usable).sum((0, 2))
        mean, square = total / count.clamp(min=1), squares / count.clamp(min=1)
        self.std.copy_((square - mean**2).clamp(min=1).sqrt())
        self.mean.copy_(mean)
        if "magnetogram" in self.channels:  # so that −x reverses polarity
            self.mean[self.channels.index("magnetogram")] = ZERO_FIELD

    def forward(self, inputs: Inputs, offsets: Tensor) -> Tensor:
        planes = self._resize(self._fill_gaps(self._cropped(inputs.images), inputs.usable).float())
        frames = planes.unflatten(1, (len(self.channels), STEPS))
        centre, scale = self.mean - offsets, inputs.usable.any(dim=2) / self.std
        frames = frames.sub_(centre[..., None, None, None]).mul_(scale[..., None, None, None])
        return frames.to(self.mean.dtype)

    def _cropped(self, images: Tensor) -> Tensor:
        first = (SIZE - self.crop) // 2
        return images[..., first : first + self.crop, first : first + self.crop]

    def _fill_gaps(self, images: Tensor, usable: Tensor) -> Tensor:
        """B × (channels × 4) planes. One gather of whole frames is much faster than indexing three axes."""
        nearest = torch.where(usable.unsqueeze(2), self.gaps, 10**6).argmin(dim=-1).flatten()
        first = torch.arange(nearest.shape[0], device=images.device) // STEPS * STEPS
        frames = images.flatten(0, 2).index_select(0, first + nearest)
        return frames.view(-1, len(self.channels) * STEPS, self.crop, self.crop)

    def _resize(self, planes: Tensor) -> Tensor:
        if self.crop // self.size > 1:
            planes = functional.avg_pool2d(planes, self.crop // self.size)
        if planes.shape[-1] != self.size:
            planes = functional.interpolate(planes, self.size, mode="bilinear")
        return planes
