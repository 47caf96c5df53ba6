"""Logistic regression on named features, some of which may be unknown."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import hadamard
from scipy.special import expit

SLIGHT = 0.01  # a penalty that only keeps a fit finite
DRAWS = 32  # a power of two, and more than there are features


@dataclass
class Scaler:
    """Standardises features. Unknown ones are drawn from their normal distribution, given the known."""

    columns: list[str]
    mean: np.ndarray
    std: np.ndarray
    correlation: np.ndarray

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        values = table.to_numpy(float)
        mean, std = values.mean(axis=0), values.std(axis=0).clip(min=SLIGHT)
        z = (values - mean) / std
        return cls(list(table), mean, std, z.T @ z / len(z) + SLIGHT * np.eye(len(mean)))

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        return (table[self.columns].to_numpy(float) - self.mean) / self.std

    def draws(self, table: pd.DataFrame) -> np.ndarray:
        """Draws × rows × features. The likeliest value alone would understate the chance of a rare event."""
        z = np.repeat([self(table)], DRAWS, axis=0)
        noise = hadamard(DRAWS)[:, 1 : len(self.columns) + 1]  # signs with no mean and no correlation
        gaps = np.isnan(z[0])
        for unknown in np.unique(gaps[gaps.any(axis=1)], axis=0):
            rows, known = (gaps == unknown).all(axis=1), ~unknown
            across = self.correlation[np.ix_(known, unknown)]
            slopes = np.linalg.solve(self.correlation[np.ix_(known, known)], across)
            spread = np.linalg.cholesky(self.correlation[np.ix_(unknown, unknown)] - across.T @ slopes)
            likeliest = z[0][np.ix_(rows, known)] @ slopes
            z[np.ix_(range(DRAWS), rows, unknown)] = likeliest + (noise[:, unknown] @ spread.T)[:, None]
        return z


def fit_logistic(features: np.ndarray, events: np.ndarray, penalty: float) -> np.ndarray:
    """The intercept, then the weights, by Newton's method under a ridge penalty."""
    design = np.insert(features, 0, 1, axis=1)
    ridge = np.diag([SLIGHT] + [penalty] * features.shape[1])
    weights = np.zeros(design.shape[1])
    for _ in range(100):
        p = expit(design @ weights)
        curvature = (design.T * p * (1 - p)) @ design + ridge
        step = np.linalg.solve(curvature, design.T @ (p - events) + ridge @ weights)
        weights -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return weights


def log_odds(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of one model, or of one in each row of `weights`."""
    return features @ weights.T[1:] + weights.T[0]
