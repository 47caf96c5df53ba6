"""The model card: what a user of the weights has to know, and which regions the model has seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from data_prep.channels import image_channels
from data_prep.plumbing.errors import InputError, some
from flarebench.data.batches import Inputs
from flarebench.data.datamodule import FlareDataModule
from flarebench.data.fingerprints import is_synthetic
from flarebench.networks.darkening import Darkening
from flarebench.verification.decisions import Calibrations

BRIGHTNESS_SAMPLES = 1024


@dataclass
class ModelCard:
    scenario: str
    protocol: str
    synthetic: bool
    precision: str
    calibrations: Calibrations
    brightness: dict[str, list[float]]  # per channel, the lowest and highest mean of a training frame
    trained_on: list[str]  # regions, with those of the checkpoints that this one started from
    selected_on: list[str]  # likewise, where the epoch was chosen and the calibration fitted
    roles: dict[str, str]  # of every region in the pack
    deal: str | None  # the settings that gave those roles
    checksum: int | None  # of the weights that the calibration belongs to
    probe: list[float] | None = None  # what a user's own network made of fixed frames
    probe_rounding: float = 0.0

    @classmethod
    def before_training(cls, data: FlareDataModule, darkening: Darkening) -> Self:
        batches = data.in_order("train", BRIGHTNESS_SAMPLES)
        means = np.concatenate([frame_brightness(batch.inputs, darkening) for batch in batches])
        lowest, highest = np.nan_to_num(means, nan=255).min(axis=(0, 2)), np.nan_to_num(means).max(axis=(0, 2))
        return cls(
            scenario=data.scenario,
            protocol=data.protocol,
            synthetic=is_synthetic(data.pack, data.channels),
            precision="32",
            calibrations={},
            brightness={
                name: [float(lowest[k]), float(highest[k])] for k, name in enumerate(image_channels(data.channels))
            },
            trained_on=sorted(data.regions("train")),
            selected_on=sorted(data.regions(data.monitored)),
            roles=dict(zip(data.samples.region, data.samples.role, strict=True)),
            deal=name_deal(data.split, data.fold, data.split_seed, data.protocol),
            checksum=None,
        )

    def after(self, earlier: "ModelCard") -> Self:
        """This card, for weights that began as those of `earlier`."""
        return replace(
            self,
            synthetic=self.synthetic or earlier.synthetic,
            trained_on=sorted({*self.trained_on, *earlier.trained_on}),
            selected_on=sorted({*self.selected_on, *earlier.selected_on}),
        )

    def leak(self, samples: pd.DataFrame, protocol: str) -> str | None:
        """What would make scores on the held-out `role`s of `samples` flatter this model."""
        validation, test = (set(samples.region[samples.role == role]) for role in ("validation", "test"))
        if seen := sorted(set(self.trained_on) & (validation | test)):
            return f"trained on this run's validation or test regions ({some(seen)})"
        if protocol == "strict" and (seen := sorted(set(self.selected_on) & test)):
            return f"was selected on this run's test regions ({some(seen)})"
        return None

    def refuse_leak(self, samples: pd.DataFrame, protocol: str, name: object) -> None:
        if leak := self.leak(samples, protocol):
            raise InputError(
                f"{name}, or a checkpoint that it started from, {leak}, which would leak. "
                f"Use {self.deal or 'the split and fold that it was trained with'}, or another checkpoint."
            )


def name_deal(split: str, fold: int, split_seed: int, protocol: str) -> str:
    return f"split={split} fold={fold} split_seed={split_seed} protocol={protocol}"


def frame_brightness(inputs: Inputs, darkening: Darkening) -> np.ndarray:
    """Each frame's mean grey level as the network sees it, NaN if it is unusable."""
    means = inputs.images[..., ::4, ::4].float().mean((-2, -1)).where(inputs.usable, np.nan)
    return means.cpu().numpy() + darkening(inputs.day.to(darkening.offsets.device)).cpu().numpy()[..., None]
