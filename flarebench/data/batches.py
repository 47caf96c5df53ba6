"""What a batch holds, and the order in which samples come."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import Sampler

from data_prep.channels import SIZE, STEPS
from data_prep.noaa import FEATURES

EVAL_BATCH = 16
OMITTED = -1  # the label of a sample that a scenario leaves out


class Inputs(NamedTuple):
    """All that a model may know of some samples."""

    images: Tensor  # B × image channels × 4 × 256 × 256, uint8
    usable: Tensor  # B × image channels × 4, bool
    day: Tensor  # on which the forecast window opens, in days since 1970
    noaa: Tensor  # B × data_prep.noaa.FEATURES, NaN where unknown; B × 0 for a model without them

    def to(self, device: torch.device) -> "Inputs":
        return Inputs._make(field.to(device) for field in self)


class Batch(NamedTuple):
    images: Tensor
    usable: Tensor
    day: Tensor
    noaa: Tensor
    target: Tensor  # what the loss compares scores with
    labels: Tensor  # B × the scenarios that the model is judged on: 0, 1 or OMITTED
    peak_flux: Tensor  # float32, which is too coarse to derive labels from
    row: Tensor  # in the pack
    id: list[str]

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.images, self.usable, self.day, self.noaa)

    def to(self, device: torch.device) -> "Batch":
        to_gpu = device.type == "cuda"
        return Batch._make(
            field.to(device, non_blocking=to_gpu) if isinstance(field, Tensor) else field for field in self
        )

    def pinned(self) -> "Batch":
        return Batch._make(field.pin_memory() if isinstance(field, Tensor) else field for field in self)


def days(times: ArrayLike) -> np.ndarray:
    return np.asarray(times, "datetime64[ns]").astype("datetime64[D]").astype(np.int64)


def noaa_features(table: pd.DataFrame | None, count: int) -> np.ndarray:
    return np.empty((count, 0), np.float32) if table is None else table[list(FEATURES)].to_numpy(np.float32)


def by_channel(parts: Sequence[np.ndarray], count: int, pixels: bool = False) -> np.ndarray:
    """Each channel's masks, or `pixels`, of `count` samples side by side on the second axis."""
    if not parts:
        return np.empty((count, 0, STEPS, SIZE, SIZE), np.uint8) if pixels else np.empty((count, 0, STEPS), bool)
    return parts[0][:, None] if len(parts) == 1 else np.stack(parts, axis=1)  # one channel needs no copy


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
