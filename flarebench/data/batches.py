"""What a batch holds, and the order in which samples come."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Sampler

EVAL_BATCH = 16
OMITTED = -1  # the label of a sample that a scenario leaves out


class Inputs(NamedTuple):
    """All that a model may know of some samples."""

    images: Tensor  # B × channels × 4 × 256 × 256, uint8
    usable: Tensor  # B × channels × 4, bool

    def to(self, device: torch.device) -> "Inputs":
        return Inputs._make(field.to(device) for field in self)


class Batch(NamedTuple):
    images: Tensor
    usable: Tensor
    target: Tensor  # what the loss compares scores with
    labels: Tensor  # B × the scenarios that the model is judged on: 0, 1 or OMITTED
    peak_flux: Tensor  # float32, which is too coarse to derive labels from
    row: Tensor  # in the pack
    id: list[str]

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.images, self.usable)


class Batches(Sampler[np.ndarray]):
    """Ascending positions, a batch at a time. A seed shuffles by (seed, epoch) alone, so that resuming is exact."""

    def __init__(self, count: int, batch_size: int, seed: int | None = None) -> None:
        self.count, self.batch_size, self.seed, self.epoch = count, batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        full, rest = divmod(self.count, self.batch_size)
        smallest = 1 if self.seed is None else 2  # BatchNorm can't train on one sample
        return full + (rest >= smallest)

    def __iter__(self) -> Iterator[np.ndarray]:
        # A generator, because on resume Lightning makes the iterator before it sets the epoch.
        order = np.arange(self.count)
        if self.seed is not None:
            order = np.random.default_rng([self.seed, self.epoch]).permutation(order)
        for k in range(len(self)):
            yield np.sort(order[k * self.batch_size : (k + 1) * self.batch_size])
        self.epoch += 1  # for loops that don't set it
