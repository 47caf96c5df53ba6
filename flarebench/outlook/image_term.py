"""How far a region's images move the odds that the reports give it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from flarebench.outlook.classes import has_class_below
from flarebench.outlook.logistic import fit_logistic, log_odds

PENALTY = 1
FITTED = 2  # classes, C and M. X has too few flares, so its share of M stays as it is


@dataclass
class ImageTerm:
    """`evidence` is a network's score with a region's images, less its score without them.

    A dataset holds more flares than the Sun does. That biases the intercept of a logistic model, but not the
    difference between two of them, so the term is a model with the evidence less one without.
    """

    weights: np.ndarray
    limits: np.ndarray  # of the evidence in the fit. Stranger images count for no more than those did

    @classmethod
    def fit(cls, prior: np.ndarray, evidence: np.ndarray, events: np.ndarray) -> Self:
        used = has_class_below(events)
        features = np.concatenate([_features(prior, evidence, k)[used[:, k]] for k in range(FITTED)])
        happened = np.concatenate([events[used[:, k], k] for k in range(FITTED)])
        with_images = fit_logistic(features, happened, PENALTY)
        without = fit_logistic(features[:, :-1], happened, PENALTY)
        return cls(with_images - np.append(without, 0), np.quantile(evidence, [0.01, 0.99]))

    def revise(self, prior: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """`prior` and the result are rows × scenarios."""
        odds = _log_odds_given_class_below(prior)
        for k in range(FITTED):
            odds[:, k] += log_odds(_features(prior, evidence.clip(*self.limits), k), self.weights)
        return expit(odds).cumprod(axis=1)


def _features(prior: np.ndarray, evidence: np.ndarray, scenario: int) -> np.ndarray:
    odds = _log_odds_given_class_below(prior)[:, scenario]
    return np.stack([np.full(len(prior), scenario), odds, evidence], axis=1)


def _log_odds_given_class_below(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities / np.insert(probabilities[:, :-1], 0, 1, axis=1))
