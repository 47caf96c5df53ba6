"""Whether events happen as often as forecast."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

BINS = 5


class Bin(NamedTuple):
    forecast: float
    observed: float
    low: float
    high: float
    samples: float  # in each repeat


def reliability(labels: ArrayLike, probabilities: ArrayLike, regions: ArrayLike, bins: int = BINS) -> list[Bin]:
    """`probabilities` has a row for each repeat. The bins hold equal shares of Σ p(1 − p), and so of the evidence.

    For rare events, bins of equal width would put nearly all samples in the first, and bins of equal count
    nearly all events in the last.
    """
    repeats = np.atleast_2d(probabilities)
    chance, event = repeats.ravel(), np.tile(np.asarray(labels, dtype=float), len(repeats))
    region = np.tile(np.unique(np.asarray(regions), return_inverse=True)[1], len(repeats))
    evidence = chance * (1 - chance) + 1e-12
    edges = np.quantile(chance, np.arange(1, bins) / bins, weights=evidence, method="inverted_cdf")
    index = np.searchsorted(edges, chance)
    found = []
    for inside in (index == k for k in np.unique(index)):
        samples = inside.sum() / len(repeats)
        low, high = _band(event[inside], region[inside], most=samples)
        found.append(Bin(chance[inside].mean(), event[inside].mean(), low, high, samples))
    return found


def _band(event: np.ndarray, region: np.ndarray, most: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval at the effective size of samples clustered by region (Korn and Graubard 1998).

    Unlike a bootstrap's, it doesn't shrink to nothing in a bin without events.
    """
    rate = event.mean()
    variance = (np.bincount(region, event - rate) ** 2).sum() / len(event) ** 2
    size = min(most, rate * (1 - rate) / variance if variance > 1e-12 else len(np.unique(region)))
    events = rate * size
    low = betaincinv(events, size - events + 1, 0.025) if rate > 0 else 0.0
    high = betaincinv(events + 1, size - events, 0.975) if rate < 1 else 1.0
    return float(low), float(high)
