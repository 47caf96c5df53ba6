"""A network and a loss of one's own: each frame is encoded alike, and a GRU reads the four in order."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def block(planes_in: int, planes_out: int) -> nn.Module:
    convolution = nn.Conv2d(planes_in, planes_out, kernel_size=3, stride=2, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(planes_out), nn.ReLU())


class FrameGRU(nn.Module):
    def __init__(self, channels: int, steps: int, hidden: int = 32) -> None:
        super().__init__()
        self.encoder = nn.Sequential(block(channels, 16), block(16, 32), block(32, 32))
        self.gru = nn.GRU(32, hidden, batch_first=True)
        self.head = nn.Linear(hidden, 1)

    def forward(self, frames: Tensor, usable: Tensor) -> Tensor:
        """`frames` is samples × channels × steps × height × width, with its gaps in time filled already."""
        samples, _, steps = usable.shape
        maps = self.encoder(frames.transpose(1, 2).flatten(0, 1))
        codes = maps.amax(dim=(2, 3)).unflatten(0, (samples, steps))
        states, _ = self.gru(codes)
        return self.head(states[:, -1]).squeeze(1)


class Focal(nn.Module):
    """Cross-entropy that fades for samples which are classified well already (Lin et al. 2017)."""

    def __init__(self, gamma: float = 2.0) -> None:
        super().__init__()
        self.gamma = gamma

    def prepare(self, target: Tensor) -> None:
        if not ((target == 0) | (target == 1)).all():
            raise ValueError("Focal needs targets of 0 or 1. Give a scenario other than joint.")

    def forward(self, scores: Tensor, target: Tensor) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits(scores, target, reduction="none")
        return ((1 - torch.exp(-entropy)) ** self.gamma * entropy).mean()
