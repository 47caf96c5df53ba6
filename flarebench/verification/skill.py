"""Skill scores for yes/no events. A forecast is `score >= threshold`; an undefined score is NaN.

`weights`, where accepted, is samples × replicates, and gives one value per replicate.
"""

import numpy as np
from numpy.typing import ArrayLike


def _checked(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    labels, scores = np.asarray(labels), np.asarray(scores, dtype=float)
    if labels.shape != scores.shape or labels.ndim != 1:
        raise ValueError(f"Need one score per label, got shapes {scores.shape} and {labels.shape}.")
    if not np.isfinite(scores).all():
        raise ValueError("Scores must be finite.")
    if ((labels != 0) & (labels != 1)).any():
        raise ValueError("Labels must be 0 or 1.")
    return labels.astype(bool), scores


def _ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(bottom, 0), np.nan, np.divide(top, bottom))


def confusion(labels: ArrayLike, forecasts: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
    """TP, FN, FP, TN."""
    event, alarm = _checked(labels, forecasts)
    alarm = alarm.astype(bool)
    cells = np.stack([event & alarm, event & ~alarm, ~event & alarm, ~event & ~alarm])
    return cells.sum(axis=1) if weights is None else (cells.astype(weights.dtype) @ weights).astype(float)


def tss(labels: ArrayLike, forecasts: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
    """True skill statistic, TP/(TP+FN) − FP/(FP+TN) (Hanssen and Kuipers 1965)."""
    tp, fn, fp, tn = confusion(labels, forecasts, weights)
    return _ratio(tp, tp + fn) - _ratio(fp, fp + tn)


def gini(labels: ArrayLike, scores: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
    """2 × ROC AUC − 1, where AUC is the chance that an event outscores a non-event; a tie counts half."""
    event, scores = _checked(labels, scores)
    w = np.ones(len(scores)) if weights is None else weights
    quiet = np.flatnonzero(~event)[np.argsort(scores[~event], kind="stable")]  # at once, if already in order
    below = np.zeros((len(quiet) + 1, *w.shape[1:]), w.dtype)
    np.cumsum(w.take(quiet, axis=0), axis=0, out=below[1:])
    under, up_to = (np.searchsorted(scores[quiet], scores[event], side) for side in ("left", "right"))
    events = w.compress(event, axis=0)  # take and compress copy rows faster than indexing does
    twice_wins = (events * (below.take(under, axis=0) + below.take(up_to, axis=0))).sum(axis=0, dtype=float)
    return _ratio(twice_wins, events.sum(axis=0, dtype=float) * below[-1]) - 1


def _counts_by_threshold(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, highest first, with the TP and FP that it gives as a threshold."""
    event, scores = _checked(labels, scores)
    levels, index = np.unique(-scores, return_inverse=True)
    tp, fp = (np.bincount(index[which], minlength=len(levels)).cumsum() for which in (event, ~event))
    return -levels, tp, fp


def roc(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """False-alarm rates, hit rates and their thresholds, from (0, 0) to (1, 1)."""
    levels, tp, fp = _counts_by_threshold(labels, scores)
    return _ratio(np.r_[0, fp], fp[-1]), _ratio(np.r_[0, tp], tp[-1]), np.r_[np.inf, levels]


def best_tss(labels: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """The highest TSS at any threshold, and that threshold, placed halfway between two scores."""
    levels, tp, fp = _counts_by_threshold(labels, scores)
    if not (len(levels) and tp[-1] and fp[-1]):
        return np.nan, np.nan
    best = int(np.argmax(tp * fp[-1] - fp * tp[-1]))  # in integers, so that equal TSS ties exactly
    lower = levels[best + 1] if best + 1 < len(levels) else levels[best] - 1
    halfway = (levels[best] + lower) / 2
    return float(tp[best] / tp[-1] - fp[best] / fp[-1]), float(halfway if halfway > lower else levels[best])


def pr_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Average precision: Σ (rise in recall) × precision, without interpolation."""
    _, tp, fp = _counts_by_threshold(labels, scores)
    return float(_ratio((np.diff(tp, prepend=0) * tp / (tp + fp)).sum(), tp[-1]))


def brier_skill(
    labels: ArrayLike, probabilities: ArrayLike, climatology: ArrayLike, weights: np.ndarray | None = None
) -> np.ndarray:
    """1 − Σ(p − y)² / Σ(climatology − y)² (Brier 1950; Murphy 1973)."""
    event, probabilities = _checked(labels, probabilities)
    errors = np.stack([probabilities - event, np.asarray(climatology, dtype=float) - event]) ** 2
    ours, reference = errors.sum(axis=1) if weights is None else errors.astype(weights.dtype) @ weights
    return 1 - _ratio(ours, reference)


def ratios(tp: np.ndarray, fn: np.ndarray, fp: np.ndarray, tn: np.ndarray) -> dict[str, np.ndarray]:
    """HSS = 2(TP·TN − FP·FN) / ((TP+FN)(FN+TN) + (TP+FP)(FP+TN)) (Heidke 1926), and the simpler ratios."""
    return {
        "hss": _ratio(2 * (tp * tn - fp * fn), (tp + fn) * (fn + tn) + (tp + fp) * (fp + tn)),
        "hit_rate": _ratio(tp, tp + fn),
        "false_alarm_ratio": _ratio(fp, tp + fp),
        "event_rate": _ratio(tp + fn, tp + fn + fp + tn),
    }


def categorical_scores(labels: ArrayLike, forecasts: ArrayLike) -> dict[str, float]:
    tp, fn, fp, tn = confusion(labels, forecasts).tolist()
    scores = {"tss": tss(labels, forecasts)} | ratios(tp, fn, fp, tn)
    counts = {"samples": tp + fn + fp + tn, "tp": tp, "fn": fn, "fp": fp, "tn": tn}
    return {name: float(value) for name, value in scores.items()} | counts


def all_scores(
    labels: ArrayLike,
    scores: ArrayLike,
    forecasts: ArrayLike,
    probabilities: ArrayLike | None = None,
    climatology: ArrayLike = np.nan,
) -> dict[str, float]:
    skill = np.nan if probabilities is None else brier_skill(labels, probabilities, climatology)
    return categorical_scores(labels, forecasts) | {
        "gini": float(gini(labels, scores)),
        "pr_auc": pr_auc(labels, scores),
        "brier_skill": float(skill),
        "best_tss": best_tss(labels, scores)[0],
    }
