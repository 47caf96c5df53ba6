"""Splits by active region. They depend on the table alone, never on a run's seed, channel or scenario."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd

from data_prep.plumbing.errors import InputError
from data_prep.samples import CLASSES, flare_class
from flarebench.data.scenarios import describe_range, parse_scenario, scored_on

SPLITS = ("official", "cv", "chronological", "all")
PROTOCOLS = ("strict", "test_selected")
ROLES = ("train", "validation", "test")
FOLDS = 5
FUTURE_SHARE = 0.3  # of regions, under `chronological`
WINDOW = pd.Timedelta(hours=24)


def assign_roles(
    samples: pd.DataFrame,
    split: str,
    fold: int,
    split_seed: int = 0,
    protocol: str = "strict",
    keep_roles: Mapping[str, str] | None = None,
) -> np.ndarray:
    """Each sample's role: train, validation, test, or unused.

    `keep_roles` gives regions the role that they had for an earlier model, where the split leaves it to the deal.
    """
    roles = np.full(len(samples), "unused", dtype="U10")
    test, dealt = _fixed_roles(samples, split)
    folds = region_folds(samples[dealt], split_seed)
    roles[test] = "test"
    if split == "cv":
        roles[dealt] = np.select([folds == fold, folds == (fold + 1) % FOLDS], ["test", "validation"], "train")
    else:
        roles[dealt] = np.where(folds == fold, "validation", "train")
    earlier = samples.region.map(dict(keep_roles or {}))
    kept = dealt & earlier.isin(ROLES if split == "cv" else ("train", "validation")).to_numpy()
    roles[kept] = earlier[kept]
    if protocol == "test_selected":  # as in the study, which has no validation split
        roles[roles == "validation"] = "train"
    return roles


def _fixed_roles(samples: pd.DataFrame, split: str) -> tuple[np.ndarray, np.ndarray]:
    """The samples that are tested whatever the fold, and those that are dealt to folds."""
    if split == "official":
        test = (samples.split == "test").to_numpy()
        return test, ~test
    if split == "chronological":
        regions = samples.groupby("region")
        cut = regions.start.min().quantile(1 - FUTURE_SHARE, interpolation="higher")
        # A region whose forecast windows reach past the cut would bring the future into training.
        past = regions.end.transform("max") + WINDOW <= cut
        return (regions.start.transform("min") >= cut).to_numpy(), past.to_numpy()
    return np.zeros(len(samples), bool), np.ones(len(samples), bool)


def held_out_roles(split: str, protocol: str) -> tuple[str, ...]:
    """The roles that a run is scored on. The first also chooses its epoch and calibrates it."""
    if (split, protocol) == ("all", "test_selected"):
        raise InputError("split=all has no test split to select on. Use protocol=strict.")
    if protocol == "test_selected":
        return ("test",)
    return ("validation",) if split == "all" else ("validation", "test")


def region_folds(samples: pd.DataFrame, split_seed: int) -> np.ndarray:
    """Deal regions to folds, rarest class first, each to the fold that has least of its strongest class.

    Written out, and by the classes 0, C and M alone, so that no upgrade and no new scenario can move a split.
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


def check_classes(samples: pd.DataFrame, roles: np.ndarray, scenario: str, held_out: tuple[str, ...]) -> None:
    for role in ("train", *held_out):
        flux = samples.peak_flux[roles == role]
        for asked in map(parse_scenario, scored_on(scenario)):
            labels = asked.labels(flux)[asked.includes(flux)]
            for label, bounds in ((1, asked.positive), (0, asked.negative)):
                if label not in labels:
                    raise InputError(
                        f"The {role} split has no sample of {describe_range(bounds)}, which scenario={scenario} "
                        "needs. Try another scenario, split or fold, or pack more data."
                    )
