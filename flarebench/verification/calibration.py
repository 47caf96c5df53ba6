"""From a model's score to a probability and a yes/no forecast."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

MIN_SLOPE = 0.05  # per standard deviation of the score


@dataclass(frozen=True)
class Calibration:
    """P(event) = σ(slope × score + offset + logit(event_rate)), and the threshold for an alarm."""

    slope: float
    offset: float
    event_rate: float
    threshold: float

    @property
    def intercept(self) -> float:
        return self.offset + float(logit(self.event_rate))

    def probability(self, scores: ArrayLike) -> np.ndarray:
        return expit(self.slope * np.asarray(scores, dtype=float) + self.intercept)


def calibrate(labels: ArrayLike, scores: ArrayLike, event_rate: float) -> Calibration:
    """Class-balanced Platt scaling with a positive slope, so that it never reverses a ranking.

    The threshold is where both classes are equally likely to give the score, which maximises the
    expected TSS. It rests on all samples, where the threshold of best observed TSS rests on a few.
    """
    event, scores = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=float)
    if event.all() or not event.any():
        raise ValueError("Calibration needs both classes.")
    weight = np.where(event, 0.5 / event.sum(), 0.5 / (~event).sum())
    centre = float(weight @ scores)
    spread = math.sqrt(weight @ (scores - centre) ** 2) or 1.0
    z = (scores - centre) / spread
    weight *= 1 / (weight @ weight)  # sums to the effective sample size

    # Newton's method under a unit normal prior at slope 1 and offset 0, which keeps separable scores finite.
    design, prior = np.stack([z, np.ones_like(z)]), np.array([1.0, 0.0])
    fit = prior.copy()
    for _ in range(100):
        p = expit(fit @ design)
        gradient = design @ (weight * (p - event)) + fit - prior
        step = np.linalg.solve((design * weight * p * (1 - p)) @ design.T + np.eye(2), gradient)
        fit -= step / max(1.0, 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-12:
            break
    slope, offset = fit.tolist() if fit[0] >= MIN_SLOPE else (MIN_SLOPE, 0.0)
    threshold = centre - offset / slope * spread
    return Calibration(slope / spread, -threshold * slope / spread, float(event_rate), threshold)
