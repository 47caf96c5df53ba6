"""A small network for little data: one encoder shared by the frames, pooled by its strongest cells."""

import torch
from torch import Tensor, nn

PLANES = (16, 32, 32)
STRONGEST_CELLS = 4


class Core(nn.Module):
    """`magnetogram` is that channel's position, if there is one: its unsigned field becomes one more plane."""

    def __init__(self, channels: int, steps: int, magnetogram: int | None = None, dropout: float = 0.2) -> None:
        super().__init__()
        self.magnetogram = magnetogram
        layers: list[nn.Module] = []
        planes_in = channels + (magnetogram is not None)
        for planes in PLANES:
            convolution = nn.Conv2d(planes_in, planes, kernel_size=3, stride=2, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(planes), nn.ReLU()]
            planes_in = planes
        self.encoder = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(4 * planes_in, 1)

    def forward(self, frames: Tensor, usable: Tensor) -> Tensor:
        if self.magnetogram is not None:
            frames = torch.cat([frames, frames[:, self.magnetogram, None].abs()], dim=1)
        each_frame = frames.transpose(1, 2).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        cells = self.encoder(each_frame).flatten(2).to(self.head.weight.dtype)
        strongest = cells.topk(min(STRONGEST_CELLS, cells.shape[2])).values
        codes = torch.cat([cells.mean(2), strongest.mean(2)], dim=1).unflatten(0, (-1, frames.shape[2]))
        features = torch.cat([codes.mean(1), codes.amax(1)], dim=1)
        with torch.autocast(frames.device.type, enabled=False):  # 16-bit scores would tie
            return self.head(self.dropout(features)).squeeze(1)
