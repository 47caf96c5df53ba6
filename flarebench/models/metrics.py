"""TSS and Gini as torchmetrics.

They rank scores as given: no sigmoid is guessed, so logits and probabilities both work, in any batches.
With one class the result is NaN; a non-finite score raises ValueError.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from flarebench.data.batches import OMITTED, Batch
from flarebench.verification import skill

MOST_PIECES = 8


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
        return torch.tensor(self.of(labels, scores), dtype=torch.float64)

    def of(self, labels: np.ndarray, scores: np.ndarray) -> float:
        raise NotImplementedError


class TSS(_OfAllScores):
    """True skill statistic of `score >= threshold`, or at the best threshold if none is given."""

    def __init__(self, threshold: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.threshold = threshold

    def of(self, labels: np.ndarray, scores: np.ndarray) -> float:
        if self.threshold is None:
            return skill.best_tss(labels, scores)[0]
        return float(skill.tss(labels, np.where(np.isfinite(scores), scores >= self.threshold, np.nan)))


class Gini(_OfAllScores):
    """2 × ROC AUC − 1."""

    def of(self, labels: np.ndarray, scores: np.ndarray) -> float:
        return float(skill.gini(labels, scores))


class EpochScores(Metric):
    """An epoch's scores, targets, labels and rows from all processes, with each sample once, in the pack's order."""

    full_state_update = False
    FIELDS = ("row", "score", "target", "labels")

    def __init__(self) -> None:
        super().__init__()
        for name in self.FIELDS:
            self.add_state(name, [], dist_reduce_fx="cat")

    def update(self, scores: Tensor, batch: Batch) -> None:
        values = (batch.row, scores.detach(), batch.target.float(), batch.labels)
        for name, value in zip(self.FIELDS, values, strict=True):
            append_compactly(getattr(self, name), value)

    def compute(self) -> dict[str, Tensor]:
        columns = {name: dim_zero_cat(getattr(self, name)) for name in self.FIELDS}
        # Distributed samplers repeat samples to give every process the same number.
        _, first = np.unique(columns["row"].cpu().numpy(), return_index=True)
        return {name: column[first] for name, column in columns.items()}


def append_compactly(pieces: list[Tensor], piece: Tensor) -> None:
    """Small tensors kept from every step would split the freed blocks that batches reuse, and cost gigabytes."""
    pieces.append(piece.clone())
    if len(pieces) >= MOST_PIECES:
        pieces[:] = [torch.cat(pieces)]


def mean_skill(scores: Tensor, labels: Tensor, thresholds: Sequence[float | None]) -> dict[str, float]:
    """TSS and Gini, averaged over scenarios. Each has a column of `labels`, and a threshold or None for its best."""
    if not scores.isfinite().all():
        return {"tss": np.nan, "gini": np.nan}
    tss, gini = [], []
    for column, threshold in zip(labels.cpu().numpy().T, thresholds, strict=True):
        case = column[column != OMITTED], scores.cpu().double().numpy()[column != OMITTED]
        tss.append(TSS(threshold).of(*case))
        gini.append(Gini().of(*case))
    return {"tss": float(np.mean(tss)), "gini": float(np.mean(gini))}
