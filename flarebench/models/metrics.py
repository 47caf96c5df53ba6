"""TSS and Gini as torchmetrics.

They rank scores as given: no sigmoid is guessed, so logits and probabilities both work, in any batches.
With one class the result is NaN; a non-finite score raises ValueError.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from flarebench.verification import skill


class _OfAllScores(Metric):
    higher_is_better = True
    is_differentiable = False
    full_state_update = False
    scores: list[Tensor]
    labels: list[Tensor]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("scores", [], dist_reduce_fx="cat")
        self.add_state("labels", [], dist_reduce_fx="cat")

    def update(self, scores: Tensor, labels: Tensor) -> None:
        self.scores.append(scores.detach().flatten().clone())
        self.labels.append(labels.detach().flatten().clone())

    def compute(self) -> Tensor:
        states = (self.labels, self.scores)
        labels, scores = (dim_zero_cat(s).cpu().double().numpy() if len(s) else np.empty(0) for s in states)
        return torch.tensor(self._of(labels, scores), dtype=torch.float64)

    def _of(self, labels: np.ndarray, scores: np.ndarray) -> float:
        raise NotImplementedError


class TSS(_OfAllScores):
    """True skill statistic of `score >= threshold`, or at the best threshold if none is given."""

    def __init__(self, threshold: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.threshold = threshold

    def _of(self, labels: np.ndarray, scores: np.ndarray) -> float:
        if self.threshold is None:
            return skill.best_tss(labels, scores)[0]
        return float(skill.tss(labels, np.where(np.isfinite(scores), scores >= self.threshold, np.nan)))


class Gini(_OfAllScores):
    """2 × ROC AUC − 1."""

    def _of(self, labels: np.ndarray, scores: np.ndarray) -> float:
        return float(skill.gini(labels, scores))
