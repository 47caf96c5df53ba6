"""How well forecasts came true."""

from dataclasses import dataclass

import pandas as pd

from data_prep.sun.regions import DISK
from flarebench.outlook.classes import labels
from flarebench.verification.bootstrap import RegionBootstrap
from flarebench.verification.reliability import Bin, reliability
from flarebench.verification.skill import brier_skill, gini

ROTATION = "27D"  # the disk's days are resampled a rotation at a time, because activity lasts


@dataclass(frozen=True)
class Skill:
    forecasts: int
    events: int
    expected: float  # the sum of the probabilities
    brier_skill: float  # against the event rate of these very windows
    interval: tuple[float, float]
    gini: float
    reliability: list[Bin]


def verify(rows: pd.DataFrame, scenario: str) -> Skill | None:
    """Of the rows whose outcome is known, if there are any."""
    rows = rows.dropna(subset="published_flux")
    if rows.empty:
        return None
    happened, probability = labels(rows)[scenario].to_numpy(int), rows[scenario].to_numpy()
    groups = rows.region.where(rows.region != DISK, rows.time.dt.floor(ROTATION).astype(str))
    bootstrap = RegionBootstrap(happened, groups)
    (skill,) = bootstrap.estimate([lambda weights: brier_skill(happened, probability, happened.mean(), weights)])
    return Skill(
        forecasts=len(rows),
        events=happened.sum(),
        expected=probability.sum(),
        brier_skill=skill.value,
        interval=bootstrap.interval(skill, bounded=False),
        gini=float(gini(happened, probability)),
        reliability=reliability(happened, probability, groups),
    )
