"""Splits by active region. They depend on the table alone, never on a run's seed, channel or scenario."""

import hashlib

import numpy as np
import pandas as pd

from data_prep.plumbing.errors import InputError
from data_prep.samples import CLASSES, flare_class
from flarebench.data.scenarios import SCENARIOS, scored_on

SPLITS = ("official", "cv", "chronological")
ROLES = ("train", "validation", "test")
FOLDS = 5
FUTURE_SHARE = 0.3  # of regions, under `chronological`
WINDOW = pd.Timedelta(hours=24)


def assign_roles(samples: pd.DataFrame, split: str, fold: int, split_seed: int = 0) -> np.ndarray:
    """Each sample's role: train, validation, test, or unused."""
    roles = np.full(len(samples), "unused", dtype="U10")
    if split == "cv":
        folds = region_folds(samples, split_seed)
        return np.select([folds == fold, folds == (fold + 1) % FOLDS], ["test", "validation"], "train")
    if split == "official":
        test = (samples.split == "test").to_numpy()
        rest = ~test
    else:
        regions = samples.groupby("region")
        cut = regions.start.min().quantile(1 - FUTURE_SHARE, interpolation="higher")
        test = (regions.start.transform("min") >= cut).to_numpy()
        # A region whose forecast windows reach past the cut would bring the future into training.
        rest = (regions.end.transform("max") + WINDOW <= cut).to_numpy()
    roles[test] = "test"
    roles[rest] = np.where(region_folds(samples[rest], split_seed) == fold, "validation", "train")
    return roles


def region_folds(samples: pd.DataFrame, split_seed: int) -> np.ndarray:
    """Deal regions to folds, rarest class first, each to the fold that has least of its strongest class.

    Written out, rather than taken from a library, so that no upgrade can move a finished run's split.
    """
    names, region = np.unique(samples.region.to_numpy(str), return_inverse=True)
    counts = np.zeros((len(names), len(CLASSES)), int)
    np.add.at(counts, (region, flare_class(samples.peak_flux)), 1)
    strongest = [int(np.flatnonzero(row)[-1]) for row in counts]

    def order(r: int) -> tuple[int, bytes]:
        return -strongest[r], hashlib.sha256(f"{split_seed}/{names[r]}".encode()).digest()

    held, fold_of = np.zeros((FOLDS, len(CLASSES)), int), np.zeros(len(names), int)
    for r in sorted(range(len(names)), key=order):
        fold_of[r] = np.lexsort((held.sum(axis=1), held[:, strongest[r]]))[0]
        held[fold_of[r]] += counts[r]
    return fold_of[region]


def check_classes(samples: pd.DataFrame, roles: np.ndarray, scenario: str) -> None:
    classes = flare_class(samples.peak_flux)
    for role in ROLES:
        found = set(classes[roles == role].tolist())
        for name in scored_on(scenario):
            for side in (SCENARIOS[name].positive, SCENARIOS[name].negative):
                if found.isdisjoint(side):
                    raise InputError(
                        f"The {role} split has no sample of class {' or '.join(CLASSES[k] for k in side)}, "
                        f"which scenario={scenario} needs. Try another scenario, split or fold, or pack more data."
                    )
