"""Whole batches of uint8 pixels, read in one call per channel."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset, Sampler

from data_prep.channels import SIZE, STEPS
from data_prep.pack.reading import Channel

EVAL_BATCH = 16


class Batch(NamedTuple):
    images: torch.Tensor  # B × channels × 4 × 256 × 256, uint8
    usable: torch.Tensor  # B × channels × 4
    target: torch.Tensor
    peak_flux: torch.Tensor


class Batches(Dataset[Batch]):
    """Indexed by an ascending array of a pack's rows.

    Pixels stay in the operating system's file cache, which jobs share and which may be smaller than the pack.
    """

    def __init__(self, channels: Sequence[Channel], targets: np.ndarray, peak_flux: np.ndarray) -> None:
        self.channels = channels
        usable = np.stack([channel.usable for channel in channels], axis=1)
        self._columns = [torch.tensor(column) for column in (usable, targets, peak_flux)]
        self._resident: torch.Tensor | None = None

    @property
    def pixel_bytes(self) -> int:
        return self._columns[0].numel() * SIZE * SIZE

    def keep_on(self, device: torch.device) -> None:
        """Copy everything to `device` once, so that a batch costs no transfer."""
        count = len(self._columns[0])
        pixels = torch.empty((count, len(self.channels), STEPS, SIZE, SIZE), dtype=torch.uint8, device=device)
        for first in range(0, count, 64):
            pixels[first : first + 64] = self._read(slice(first, first + 64))
        self._resident, self._columns = pixels, [column.to(device) for column in self._columns]

    def __getitem__(self, rows: np.ndarray) -> Batch:
        index = torch.from_numpy(rows)
        if self._resident is None:
            return Batch(self._read(rows), *(column[index] for column in self._columns))
        if self._resident.is_cuda:  # an index in pageable memory would make every step wait for the GPU
            index = index.pin_memory().to(self._resident.device, non_blocking=True)
        return Batch(self._resident[index], *(column[index] for column in self._columns))

    def _read(self, rows: np.ndarray | slice) -> torch.Tensor:
        images = [torch.from_numpy(channel.images(rows)) for channel in self.channels]
        return images[0].unsqueeze(1) if len(images) == 1 else torch.stack(images, dim=1)


class RowSampler(Sampler[np.ndarray]):
    """Batches of rows. With a seed they are shuffled by (seed, epoch) alone, so a resumed run sees the same."""

    def __init__(self, rows: np.ndarray, batch_size: int, seed: int | None = None) -> None:
        self.rows, self.batch_size, self.seed, self.epoch = rows, batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        full, rest = divmod(len(self.rows), self.batch_size)
        return full + (rest > (0 if self.seed is None else 1))  # BatchNorm can't train on one sample

    def __iter__(self) -> Iterator[np.ndarray]:
        # A generator, because on resume Lightning makes the iterator before it sets the epoch.
        rows = self.rows
        if self.seed is not None:
            rows = np.random.default_rng([self.seed, self.epoch]).permutation(rows)
        for k in range(len(self)):
            yield np.sort(rows[k * self.batch_size : (k + 1) * self.batch_size])
