"""What forecasts are worth to someone who acts on them, and where events are rarer than in the test samples."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from flarebench.verification import skill
from flarebench.verification.forecasts import Forecasts

AT_A_RATE = ("false_alarm_ratio", "hss", "brier_skill")  # TSS, Gini and the hit rate don't depend on the event rate


def assuming_rate(forecasts: Forecasts, rate: float) -> Forecasts:
    """With the probabilities moved, by Bayes' rule, from the event rate that they are known to assume to `rate`."""
    if forecasts.probability is None or not forecasts.assumes_climatology:
        return replace(forecasts, climatology=rate)
    moved = expit(logit(forecasts.probability) - logit(forecasts.climatology) + logit(rate))
    return replace(forecasts, probability=moved, climatology=rate)


def score_at_rate(name: str, forecasts: Forecasts, rate: float, weights: np.ndarray | None = None) -> np.ndarray:
    """One of `AT_A_RATE`, with the samples weighted so that `rate` of them are events."""
    event = forecasts.label.astype(bool)[:, None]
    counts = np.ones(event.shape) if weights is None else weights
    with np.errstate(divide="ignore", invalid="ignore"):  # a resample may lack events, and a forecaster alarms
        shares = counts * np.where(event, rate / (counts * event).sum(axis=0), (1 - rate) / (counts * ~event).sum(0))
        if name == "brier_skill":
            found = assuming_rate(forecasts, rate).statistic(name, shares)
        else:
            found = skill.ratios(*skill.confusion(forecasts.label, forecasts.forecast, shares))[name]
    return found[0] if weights is None else found


def economic_value(labels: np.ndarray, probabilities: np.ndarray, ratios: np.ndarray, rate: float) -> np.ndarray:
    """For each ratio of cost to loss, the saving of a user who acts once the probability reaches it.

    It is a share of what perfect forecasts would save over knowing the event rate alone (Richardson 2000).
    """
    event, acts = labels.astype(bool), probabilities[:, None] >= ratios
    hit_rate, false_alarm_rate = acts[event].mean(axis=0), acts[~event].mean(axis=0)
    expense = ratios * (hit_rate * rate + false_alarm_rate * (1 - rate)) + (1 - hit_rate) * rate
    uninformed, perfect = np.minimum(ratios, rate), ratios * rate
    return (uninformed - expense) / (uninformed - perfect)
