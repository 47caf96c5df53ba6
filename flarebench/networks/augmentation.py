"""Random changes to a training batch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class Augmentation(nn.Module):
    """The recipe's frame dropout, flips and shifts, then the user's own `transform` of the standardised frames."""

    polarity: Tensor

    def __init__(
        self,
        channels: tuple[str, ...],
        frame_dropout: float = 0.0,
        flips: bool = False,
        shift: int = 0,
        transform: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.frame_dropout, self.flips, self.shift, self.transform = frame_dropout, flips, shift, transform
        signs = [-1.0 if name == "magnetogram" else 1.0 for name in channels]
        self.register_buffer("polarity", torch.tensor(signs).view(-1, 1, 1, 1), persistent=False)

    def hide(self, usable: Tensor) -> Tensor:
        """Drop frames and whole channels, so that a model learns to do without, but never all of a sample."""
        if not self.frame_dropout:
            return usable
        frames = torch.rand(usable.shape, device=usable.device) >= self.frame_dropout
        channels = torch.rand(*usable.shape[:2], 1, device=usable.device) >= self.frame_dropout
        kept = usable & frames & channels
        return torch.where(kept.flatten(1).any(dim=1)[:, None, None], kept, usable)

    def forward(self, frames: Tensor) -> Tensor:
        if self.flips:
            frames = self._flip(self._flip(frames, -2), -1)
        if self.shift:
            frames = self._roll(self._roll(frames, -2), -1)
        return self.transform(frames) if self.transform is not None else frames

    def _flip(self, frames: Tensor, axis: int) -> Tensor:
        """Mirror each sample by chance. A mirror reverses magnetic polarity."""
        chosen = torch.rand(len(frames), 1, 1, 1, 1, device=frames.device) < 0.5
        return torch.where(chosen, frames.flip(axis) * self.polarity, frames)

    def _roll(self, frames: Tensor, axis: int) -> Tensor:
        """Move the batch by a random number of pixels, which stays on the device."""
        pixels = torch.randint(-self.shift, self.shift + 1, (), device=frames.device)
        order = (torch.arange(frames.shape[axis], device=frames.device) + pixels) % frames.shape[axis]
        return frames.index_select(axis, order)
