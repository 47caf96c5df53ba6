"""A pack's samples as a PyTorch dataset."""

import copy
from typing import Self

import numpy as np
import torch
from torch.utils.data import Dataset

from data_prep.channels import NOAA, SIZE, STEPS, image_channels
from data_prep.pack import Pack
from flarebench.data.batches import OMITTED, Batch, by_channel, days, noaa_features
from flarebench.data.scenarios import judged_on, parse_scenario, targets


class FlareDataset(Dataset[Batch]):
    """An integer gives one sample, for any DataLoader. An ascending array gives a whole batch in one read.

    Pixels stay in the operating system's file cache, which jobs share and which may be smaller than the pack.
    """

    def __init__(self, pack: Pack, channels: tuple[str, ...], scenario: str) -> None:
        flux = pack.samples.peak_flux.to_numpy()
        asked = [parse_scenario(name) for name in judged_on(scenario)]
        self.files = [pack.channel(name) for name in image_channels(channels)]
        self.rows = np.arange(len(flux))
        self._ids = pack.samples.id.to_numpy()
        self._resident: torch.Tensor | None = None
        columns = {
            "usable": by_channel([file.usable for file in self.files], len(flux)),
            "day": days(pack.samples.end),
            "noaa": noaa_features(pack.noaa().table if NOAA in channels else None, len(flux)),
            "target": targets(scenario, flux),
            "labels": np.stack([np.where(each.includes(flux), each.labels(flux), OMITTED) for each in asked], axis=1),
            "peak_flux": flux.astype(np.float32),
            "row": self.rows,
        }
        self._columns = {name: torch.tensor(values) for name, values in columns.items()}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int | np.ndarray) -> Batch:
        if np.ndim(index) == 0:
            return Batch._make(field[0] for field in self[np.array([index])])
        rows = self.rows[index]
        at = torch.from_numpy(rows)
        if self._resident is not None and self._resident.is_cuda:
            # An index in pageable memory would make every step wait for the GPU.
            at = at.pin_memory().to(self._resident.device, non_blocking=True)
        images = self._read(rows) if self._resident is None else self._resident[at]
        return Batch(images, **{name: column[at] for name, column in self._columns.items()}, id=list(self._ids[rows]))

    def subset(self, rows: np.ndarray) -> Self:
        """The samples in these ascending rows of the pack."""
        part = copy.copy(self)
        part.rows = rows
        return part

    def column(self, name: str) -> torch.Tensor:
        """One field of `Batch` for all samples, without reading their images."""
        return self._columns[name].cpu()[self.rows]

    @property
    def pixel_bytes(self) -> int:
        return len(self._ids) * len(self.files) * STEPS * SIZE * SIZE

    def keep_on(self, device: torch.device) -> None:
        """Copy the whole pack's samples to `device` once, so that a batch costs no transfer."""
        count = len(self._ids)
        pixels = torch.empty((count, len(self.files), STEPS, SIZE, SIZE), dtype=torch.uint8, device=device)
        for first in range(0, count, 64):
            rows = np.arange(first, min(first + 64, count))
            pixels[first : first + 64] = self._read(rows)
        self._resident = pixels
        self._columns = {name: column.to(device) for name, column in self._columns.items()}

    def _read(self, rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(by_channel([file.images(rows) for file in self.files], len(rows), pixels=True))
