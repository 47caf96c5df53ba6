"""The LightningDataModule."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from data_prep.channels import parse_channels
from data_prep.pack import Pack
from data_prep.plumbing.errors import check_range, choose
from data_prep.plumbing.files import user_path
from flarebench.data.batches import EVAL_BATCH, Batch, Batches
from flarebench.data.dataset import FlareDataset
from flarebench.data.fingerprints import pack_fingerprints
from flarebench.data.prefetching import PrefetchingLoader
from flarebench.data.scenarios import scenario_name, trains_on
from flarebench.data.splits import FOLDS, PROTOCOLS, ROLES, SPLITS, assign_roles, check_classes, held_out_roles

BATCH_SIZE = 16  # as in every recipe of ours
RESIDENT_SHARE = 0.15  # of a GPU's free memory, which several jobs may share


def channel_names(channels: str | int | Sequence[str | int]) -> tuple[str, ...]:
    """From `"94+211"`, as on the command line, or from a list."""
    return parse_channels(channels if isinstance(channels, str | int) else "+".join(map(str, channels)))


class FlareDataModule(LightningDataModule):
    """A pack's samples of one scenario, in splits that share no active region.

    The arguments are the keys of `flarebench.train`. Without a `seed`, batches follow `seed_everything`.
    To fine-tune on a pack that has grown, give the model's `card.roles` as `keep_roles`.
    """

    def __init__(
        self,
        pack: str | Path,
        channels: str | int | Sequence[str | int],
        scenario: str,
        split: str = "official",
        fold: int = 0,
        split_seed: int = 0,
        protocol: str = "strict",
        batch_size: int = BATCH_SIZE,
        seed: int | None = None,
        keep_roles: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        check_range("fold", fold, 0, FOLDS - 1, whole=True)
        check_range("batch_size", batch_size, 2, whole=True)
        self.pack = Pack(user_path(pack))
        self.channels = channel_names(channels)
        self.scenario = scenario_name(scenario)
        self.split = choose("split", split, SPLITS)
        self.protocol = choose("protocol", protocol, PROTOCOLS)
        self.fold, self.split_seed, self.batch_size, self.seed = fold, split_seed, batch_size, seed

        self.held_out = held_out_roles(self.split, self.protocol)
        roles = assign_roles(self.pack.samples, self.split, fold, split_seed, self.protocol, keep_roles)
        check_classes(self.pack.samples, roles, self.scenario, self.held_out)
        self.samples = self.pack.samples.assign(role=roles)
        included = trains_on(self.scenario, self.samples.peak_flux)
        self.rows = {role: np.flatnonzero((roles == role) & included) for role in ROLES}

        self._everything = FlareDataset(self.pack, self.channels, self.scenario)
        for file in self._everything.files:
            file.verify_pixels()
        self._on_gpu = False

    @property
    def monitored(self) -> str:
        """The role that is validated on each epoch, and that calibrates the model."""
        return self.held_out[0]

    @property
    def fingerprints(self) -> dict[str, str]:
        return pack_fingerprints(self.pack, self.channels)

    def dataset(self, role: str) -> FlareDataset:
        """The samples of `train`, `validation` or `test`."""
        return self._everything.subset(self.rows[choose("role", role, ROLES)])

    def regions(self, role: str) -> set[str]:
        return set(self.samples.region.iloc[self.rows[role]])

    def in_order(self, role: str, at_most: int | None = None) -> DataLoader[Batch]:
        """Unshuffled batches, thinned out evenly if there are more samples than `at_most`."""
        rows = self.rows[role]
        if at_most:
            rows = rows[:: int(np.ceil(len(rows) / at_most))]
        return self._loader(rows, Batches(len(rows), EVAL_BATCH))

    def setup(self, stage: str) -> None:
        """Keep the pixels on a GPU if they fit. Otherwise they stream through pinned memory."""
        device = self._device()
        if stage == "fit" and device.type == "cuda" and not self._on_gpu:
            self._on_gpu = self._everything.pixel_bytes <= RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
            if self._on_gpu:
                self._everything.keep_on(device)

    def train_dataloader(self) -> DataLoader[Batch]:
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if self.seed is None else self.seed
        return self._loader(self.rows["train"], Batches(len(self.rows["train"]), self.batch_size, seed))

    def val_dataloader(self) -> DataLoader[Batch]:
        return self.in_order(self.monitored)

    def test_dataloader(self) -> DataLoader[Batch]:
        return self.in_order("test")

    def predict_dataloader(self) -> DataLoader[Batch]:
        return self.in_order("test")

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch.to(device)  # Lightning's own would walk through the ids

    def _device(self) -> torch.device:
        return self.trainer.strategy.root_device if self.trainer else torch.device("cpu")

    def _loader(self, rows: np.ndarray, batches: Batches) -> DataLoader[Batch]:
        streamed = self._device().type == "cuda" and not self._on_gpu
        return (PrefetchingLoader if streamed else DataLoader)(
            self._everything.subset(rows),
            batch_size=None,
            sampler=batches,
            collate_fn=Batch._make,  # the dataset gives whole batches
            pin_memory=streamed,
            generator=torch.Generator(),  # or making an iterator would draw from the one that dropout uses
        )
