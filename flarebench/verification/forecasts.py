"""Sets of forecasts for the same samples, scored with intervals. The report and `score` both use this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from flarebench.verification import skill
from flarebench.verification.bootstrap import Estimate, RegionBootstrap

WITH_INTERVALS = ("tss", "gini", "brier_skill")


@dataclass(frozen=True)
class Forecasts:
    label: np.ndarray
    score: np.ndarray
    forecast: np.ndarray
    probability: np.ndarray | None
    climatology: np.ndarray | float

    def scores(self) -> dict[str, float]:
        return skill.all_scores(self.label, self.score, self.forecast, self.probability, self.climatology)

    def statistic(self, name: str, weights: np.ndarray | None) -> np.ndarray:
        if name == "tss":
            return skill.tss(self.label, self.forecast, weights)
        if name == "gini":
            return skill.gini(self.label, self.score, weights)
        assert self.probability is not None
        return skill.brier_skill(self.label, self.probability, self.climatology, weights)


def estimate(bootstrap: RegionBootstrap, name: str, models: Sequence[Sequence[Forecasts]]) -> list[Estimate]:
    """For each model, a score's mean over its repeats."""

    def mean(repeats: Sequence[Forecasts], weights: np.ndarray | None) -> np.ndarray:
        return np.mean([repeat.statistic(name, weights) for repeat in repeats], axis=0)

    return bootstrap.estimate([partial(mean, repeats) for repeats in models])


def interval_columns(bootstrap: RegionBootstrap, name: str, found: Estimate) -> dict[str, float]:
    low, high = bootstrap.interval(found, bounded=name != "brier_skill")
    return {f"{name}_low": low, f"{name}_high": high}


def intervals(bootstrap: RegionBootstrap, forecasts: Forecasts) -> dict[str, float]:
    """The bounds of each score that has an interval, from one pass over the resamples."""
    names = [name for name in WITH_INTERVALS if name != "brier_skill" or forecasts.probability is not None]
    estimates = bootstrap.estimate([partial(forecasts.statistic, name) for name in names])
    bounds: dict[str, float] = {}
    for name, found in zip(names, estimates, strict=True):
        bounds |= interval_columns(bootstrap, name, found)
    return bounds


def with_interval(value: float, low: float, high: float, digits: int = 2) -> str:
    if np.isnan(value):
        return "undefined"
    return f"{value:z.{digits}f} " + ("(no interval)" if np.isnan(low) else f"[{low:z.{digits}f}, {high:z.{digits}f}]")
