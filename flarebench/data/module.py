"""The LightningDataModule."""

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from data_prep.pack import Pack
from flarebench.data.batches import EVAL_BATCH, Batch, Batches, RowSampler
from flarebench.data.scenarios import targets, trains_on
from flarebench.data.splits import ROLES, assign_roles, check_classes

RESIDENT_SHARE = 0.15  # of a GPU's free memory, which several jobs may share


class FlareData(LightningDataModule):
    """Region-disjoint splits of a pack, filtered to a scenario. `monitor` is the role validated each epoch."""

    def __init__(
        self,
        pack: Pack,
        channels: tuple[str, ...],
        scenario: str,
        split: str = "official",
        fold: int = 0,
        split_seed: int = 0,
        batch_size: int = 16,
        seed: int = 0,
        monitor: str = "validation",
    ) -> None:
        super().__init__()
        self.samples = pack.samples.assign(role=assign_roles(pack.samples, split, fold, split_seed))
        check_classes(self.samples, self.samples.role.to_numpy(), scenario)
        flux = self.samples.peak_flux.to_numpy()
        self.rows = {role: np.flatnonzero((self.samples.role == role) & trains_on(scenario, flux)) for role in ROLES}
        self.targets = targets(scenario, flux)
        self.batches = Batches([pack.channel(name) for name in channels], self.targets, flux)
        self.batch_size, self.seed, self.monitor = batch_size, seed, monitor
        self._pin = False

    def serve(self, device: torch.device) -> None:
        """Keep the pixels on a GPU if they fit, else stream them through pinned memory."""
        if device.type == "cuda":
            self._pin = self.batches.pixel_bytes > RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
            if not self._pin:
                self.batches.keep_on(device)

    def regions(self, role: str) -> list[str]:
        return sorted(set(self.samples.region.iloc[self.rows[role]]))

    def in_order(self, rows: np.ndarray) -> DataLoader[Batch]:
        return self._loader(RowSampler(rows, EVAL_BATCH))

    def train_dataloader(self) -> DataLoader[Batch]:
        return self._loader(RowSampler(self.rows["train"], self.batch_size, self.seed))

    def val_dataloader(self) -> DataLoader[Batch]:
        return self.in_order(self.rows[self.monitor])

    def test_dataloader(self) -> DataLoader[Batch]:
        return self.in_order(self.rows["test"])

    def _loader(self, sampler: RowSampler) -> DataLoader[Batch]:
        # Its own generator, or making an iterator would draw from the one that dropout uses.
        return DataLoader(self.batches, None, sampler=sampler, pin_memory=self._pin, generator=torch.Generator())
