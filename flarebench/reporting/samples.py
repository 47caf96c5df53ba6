"""What is known of a cohort's samples: their table, NOAA's reports on them, and their pack."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from data_prep.noaa.features import FEATURES, READABLE
from data_prep.pack import Pack
from data_prep.pack.reading import read_samples
from data_prep.plumbing.errors import InputError
from data_prep.samples import COLUMNS
from flarebench.runs.ensemble import FinishedRun


def find_pack(runs: Sequence[FinishedRun]) -> Pack | None:
    """A pack that the runs name, if it still holds their table of samples."""
    for run in runs:
        named = Path(yaml.safe_load(run.folder.config.read_bytes())["data"])
        # A relative path starts where the sweep was run, which is mostly a folder above the run's.
        for path in dict.fromkeys([named, *(folder / named for folder in run.folder.path.absolute().parents)]):
            with suppress(InputError, OSError):
                pack = Pack(path)
                if pack.fingerprint == run.result["fingerprints"]["table"]:
                    return pack
    return None


def describe_samples(runs: Sequence[FinishedRun], pack: Pack | None) -> pd.DataFrame:
    """The table of samples, with NOAA's columns if a run or the pack has them."""
    samples = read_samples(runs[0].folder.samples)[COLUMNS]
    for run in runs:
        if "mcintosh" in pd.read_csv(run.folder.samples, nrows=0):
            types = dict.fromkeys([*READABLE, *FEATURES], float) | {"mcintosh": str, "hale": str}
            return samples.join(pd.read_csv(run.folder.samples, usecols=list(types), dtype=types))
    return samples.join(pack.noaa().table) if pack and pack.has_noaa else samples


def roles_by_fold(runs: Sequence[FinishedRun]) -> dict[int, np.ndarray]:
    """Each sample's role, which the seeds of one group share."""
    folders = {run.result["fold"]: run.folder for run in runs}
    return {fold: pd.read_csv(folder.samples, usecols=["role"]).role.to_numpy() for fold, folder in folders.items()}
