"""What is known of a cohort's samples: their table, NOAA's reports on them, and their pack."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import yaml

from data_prep.noaa.features import FEATURES, READABLE
from data_prep.pack import Pack
from data_prep.pack.reading import read_samples
from data_prep.plumbing.errors import InputError
from data_prep.samples import COLUMNS
from flarebench.runs.ensemble import FinishedRun

NEEDS_NOAA = "python -m data_prep SOURCE --out PACK --channels noaa --noaa download"


def find_pack(runs: Sequence[FinishedRun], given: Path | None) -> Pack | None:
    """The given pack or one that the runs name, if it holds their table of samples."""
    tried = set()
    for path in _places(runs, given):
        if path not in tried:
            tried.add(path)
            with suppress(InputError, OSError):
                pack = Pack(path)
                if pack.fingerprint == runs[0].result["fingerprints"]["table"]:
                    return pack
    return None


def describe_samples(runs: Sequence[FinishedRun], pack: Pack | None) -> pd.DataFrame:
    """The table of samples, with NOAA's columns if a run or the pack has them."""
    samples = read_samples(runs[0].folder.samples)[COLUMNS]
    for run in runs:
        with run.folder.samples.open(encoding="utf-8") as file:
            if "mcintosh" in file.readline():
                return samples.join(pd.read_csv(run.folder.samples, usecols=[*READABLE, *FEATURES]))
    return samples.join(pack.noaa().table) if pack and pack.has_noaa else samples


def has_noaa(samples: pd.DataFrame) -> bool:
    return "mcintosh" in samples


def _places(runs: Sequence[FinishedRun], given: Path | None) -> Iterator[Path]:
    if given:
        yield given
    for run in runs:
        named = Path(yaml.safe_load(run.folder.config.read_bytes())["data"])
        yield named
        # A relative path starts where the sweep was run, which is mostly a folder above the run's.
        yield from (folder / named for folder in run.folder.path.absolute().parents)
