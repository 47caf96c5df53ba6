"""uint8 frames to standardised floats, on the device."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from data_prep.channels import SIZE, STEP_MINUTES, STEPS
from flarebench.data.batches import Inputs

ZERO_FIELD = 127.5  # the grey level of 0 gauss in a magnetogram


class Preprocess(nn.Module):
    """Fills the gaps in time, resizes and standardises, giving B × channels × 4 × size × size.

    An unusable frame is replaced by the channel's nearest usable one in time; a channel with none is all zero.
    """

    mean: Tensor
    std: Tensor
    gaps: Tensor

    def __init__(self, channels: tuple[str, ...], size: int) -> None:
        super().__init__()
        self.channels, self.size = channels, size
        minutes = torch.tensor(STEP_MINUTES)
        self.register_buffer("mean", torch.zeros(len(channels)))
        self.register_buffer("std", torch.ones(len(channels)))
        self.register_buffer("gaps", (minutes[:, None] - minutes).abs(), persistent=False)

    def fit(self, batches: Iterable[Inputs]) -> None:
        """Take each channel's mean and deviation from the usable frames."""
        count = total = squares = torch.zeros(len(self.channels), dtype=torch.float64)
        for inputs in batches:
            pixels, usable = inputs.images[..., ::4, ::4].cpu().double(), inputs.usable.cpu()
            count = count + usable.sum((0, 2))
            total = total + (pixels.mean((-2, -1)) * usable).sum((0, 2))
            squares = squares + (pixels.square().mean((-2, -1)) * usable).sum((0, 2))
        mean, square = total / count.clamp(min=1), squares / count.clamp(min=1)
        self.std.copy_((square - mean**2).clamp(min=1).sqrt())
        self.mean.copy_(mean)
        if "magnetogram" in self.channels:  # so that −x reverses polarity
            self.mean[self.channels.index("magnetogram")] = ZERO_FIELD

    def forward(self, inputs: Inputs) -> Tensor:
        planes = self._resize(self._fill_gaps(inputs.images, inputs.usable).float())
        frames = planes.unflatten(1, (len(self.channels), STEPS))
        scale = inputs.usable.any(dim=2) / self.std
        frames = frames.sub_(self.mean[:, None, None, None]).mul_(scale[..., None, None, None])
        return frames.to(self.mean.dtype)

    def _fill_gaps(self, images: Tensor, usable: Tensor) -> Tensor:
        """B × (channels × 4) × 256 × 256. One gather of whole frames is much faster than indexing three axes."""
        nearest = torch.where(usable.unsqueeze(2), self.gaps, 10**6).argmin(dim=-1).flatten()
        first = torch.arange(nearest.shape[0], device=images.device) // STEPS * STEPS
        frames = images.flatten(0, 2).index_select(0, first + nearest)
        return frames.view(-1, len(self.channels) * STEPS, SIZE, SIZE)

    def _resize(self, planes: Tensor) -> Tensor:
        if SIZE // self.size > 1:
            planes = functional.avg_pool2d(planes, SIZE // self.size)
        if planes.shape[-1] != self.size:
            planes = functional.interpolate(planes, self.size, mode="bilinear")
        return planes
