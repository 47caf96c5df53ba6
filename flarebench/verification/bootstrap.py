"""Uncertainty from resampling active regions, whose samples are far from independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

REPLICATES = 1000
MIN_REGIONS = 10  # with an event, and without one
MAX_WEIGHTS = 10_000_000  # held at once
Statistic = Callable[[np.ndarray | None], np.ndarray]  # sample weights, or None, to a score


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: np.ndarray


@dataclass(frozen=True)
class Differences:
    """Differences of pairs, row minus column in a matrix, with margins that hold for all at once at 95%."""

    difference: np.ndarray
    margin: np.ndarray

    @property
    def real(self) -> np.ndarray:
        return np.abs(self.difference) > self.margin


class RegionBootstrap:
    """The same resamples for every statistic of these samples, so that estimates are paired."""

    def __init__(self, labels: ArrayLike, regions: ArrayLike, replicates: int = REPLICATES, seed: int = 0) -> None:
        event = np.asarray(labels, dtype=bool)
        names = [str(name) for name in np.asarray(regions, dtype=object)]  # dtype=str would pad all to the longest
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        self._region = np.array([numbers[name] for name in names], dtype=int)
        self.regions = len(numbers)
        self.positive_regions = len(np.unique(self._region[event]))
        self._fewest = min(self.positive_regions, len(np.unique(self._region[~event])))
        self._replicates, self._seed = replicates, seed

    @classmethod
    def across(cls, parts: Sequence["RegionBootstrap"], regions: ArrayLike) -> "RegionBootstrap":
        """For a mean over scenarios, which draws from all their regions and is as well supported as the weakest."""
        pooled = cls(np.zeros(np.shape(regions)), regions)
        pooled.positive_regions = min(part.positive_regions for part in parts)
        pooled._fewest = min(part._fewest for part in parts)
        return pooled

    @property
    def supported(self) -> bool:
        return self._fewest >= MIN_REGIONS

    def estimate(self, statistics: Sequence[Statistic]) -> list[Estimate]:
        rng = np.random.default_rng(self._seed)
        batch = max(1, MAX_WEIGHTS // len(self._region))
        parts = []
        for first in range(0, self._replicates if self.supported else 0, batch):
            draws = rng.integers(self.regions, size=(min(batch, self._replicates - first), self.regions))
            counts = np.stack([np.bincount(row, minlength=self.regions) for row in draws], axis=1)
            weights = counts.astype(np.float32).take(self._region, axis=0)
            parts.append([statistic(weights) for statistic in statistics])
        replicates = np.hstack(parts) if parts else np.empty((len(statistics), 0))
        return [Estimate(float(f(None)), row) for f, row in zip(statistics, replicates, strict=True)]

    def interval(self, estimate: Estimate, bounded: bool = True) -> tuple[float, float]:
        """A 95% Student interval, or NaN where the data can't support one.

        Scores `bounded` by ±1 get theirs on Fisher's z scale: near 1, percentile intervals cover too rarely.
        """
        defined = estimate.replicates[np.isfinite(estimate.replicates)]
        value, error = estimate.value, defined.std() if len(defined) else 0
        if not error > 1e-9 or (bounded and abs(value) >= 1):
            return np.nan, np.nan
        reach = stdtrit(self._fewest - 1, 0.975) * error * np.array([-1, 1])
        low, high = np.tanh(np.arctanh(value) + reach / (1 - value**2)) if bounded else value + reach
        return float(low), float(high)

    def compare(self, estimates: Sequence[Estimate]) -> Differences:
        """Paired differences, corrected for all pairs by the bootstrap's largest |t| (Westfall and Young 1993)."""
        values = np.array([estimate.value for estimate in estimates])
        difference = values[:, None] - values
        if not self.supported:
            return Differences(difference, np.full_like(difference, np.nan))
        noise = np.stack([estimate.replicates - estimate.value for estimate in estimates])
        noise = noise[:, np.isfinite(noise).all(axis=0)]
        errors, largest = np.empty_like(difference), np.zeros(noise.shape[1])
        for i, row in enumerate(noise):
            errors[i] = np.maximum((row - noise).std(axis=1), 1e-12)
            largest = np.maximum(largest, (np.abs(row - noise) / errors[i, :, None]).max(axis=0))
        return Differences(difference, self._critical(largest) * errors)

    def gains(self, pairs: Sequence[tuple[Estimate, Estimate]]) -> Differences:
        """The first of each pair minus its second, corrected likewise for these pairs alone."""
        difference = np.array([ours.value - theirs.value for ours, theirs in pairs])
        if not self.supported:
            return Differences(difference, np.full_like(difference, np.nan))
        noise = np.stack([ours.replicates - theirs.replicates for ours, theirs in pairs]) - difference[:, None]
        noise = noise[:, np.isfinite(noise).all(axis=0)]
        errors = np.maximum(noise.std(axis=1), 1e-12)
        largest = (np.abs(noise) / errors[:, None]).max(axis=0)
        return Differences(difference, self._critical(largest) * errors)

    def _critical(self, largest: np.ndarray) -> float:
        """The errors come from few regions, so widen from the normal to Student's distribution."""
        return float(stdtrit(self._fewest - 1, ndtr(np.quantile(largest, 0.95))))
