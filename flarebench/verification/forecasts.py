"""Sets of forecasts for the same samples, scored with intervals. The report and `score` both use this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from flarebench.verification import skill
from flarebench.verification.bootstrap import Estimate, RegionBootstrap

WITH_INTERVALS = ("tss", "gini", "brier_skill")


class Interval(NamedTuple):
    """A value and its 95% interval, which is NaN where the data can't support one."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return with_interval(*self)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Forecasts:
    label: np.ndarray
    score: np.ndarray
    forecast: np.ndarray
    probability: np.ndarray | None
    climatology: np.ndarray | float
    assumes_climatology: bool = True  # whether the probabilities are known to be calibrated to that event rate

    def scores(self) -> dict[str, float]:
        return skill.all_scores(self.label, self.score, self.forecast, self.probability, self.climatology)

    def take(self, keep: np.ndarray) -> "Forecasts":
        probability = None if self.probability is None else self.probability[keep]
        climatology = np.broadcast_to(self.climatology, self.label.shape)[keep]
        return Forecasts(
            self.label[keep], self.score[keep], self.forecast[keep], probability, climatology, self.assumes_climatology
        )

    def statistic(self, name: str, weights: np.ndarray | None) -> np.ndarray:
        if name == "tss":
            return skill.tss(self.label, self.forecast, weights)
        if name == "gini":
            return skill.gini(self.label, self.score, weights)
        if self.probability is None:
            return np.full(() if weights is None else weights.shape[1], np.nan)
        return skill.brier_skill(self.label, self.probability, self.climatology, weights)


def estimate(bootstrap: RegionBootstrap, name: str, models: Sequence[Sequence[Forecasts]]) -> list[Estimate]:
    """For each model, a score's mean over its repeats."""

    def mean(repeats: Sequence[Forecasts], weights: np.ndarray | None) -> np.ndarray:
        return np.mean([repeat.statistic(name, weights) for repeat in repeats], axis=0)

    return bootstrap.estimate([partial(mean, repeats) for repeats in models])


def interval_of(bootstrap: RegionBootstrap, name: str, found: Estimate) -> Interval:
    return Interval(found.value, *bootstrap.interval(found, bounded=name != "brier_skill"))


def intervals(bootstrap: RegionBootstrap, forecasts: Forecasts) -> dict[str, float]:
    """The bounds of each score that has an interval, from one pass over the resamples."""
    names = [name for name in WITH_INTERVALS if name != "brier_skill" or forecasts.probability is not None]
    estimates = bootstrap.estimate([partial(forecasts.statistic, name) for name in names])
    bounds: dict[str, float] = {}
    for name, found in zip(names, estimates, strict=True):
        _, bounds[f"{name}_low"], bounds[f"{name}_high"] = interval_of(bootstrap, name, found)
    return bounds


def with_interval(value: float, low: float, high: float, digits: int = 2) -> str:
    if np.isnan(value):
        return "undefined"
    return f"{value:z.{digits}f} " + ("(no interval)" if np.isnan(low) else f"[{low:z.{digits}f}, {high:z.{digits}f}]")
