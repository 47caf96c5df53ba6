"""Entries' scores, with intervals from one bootstrap for all that share their samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from flarebench.reporting.entries import Entry
from flarebench.verification.bootstrap import Estimate, RegionBootstrap
from flarebench.verification.forecasts import WITH_INTERVALS, Interval, estimate, interval_of
from flarebench.verification.usefulness import AT_A_RATE, score_at_rate

TITLES = {
    "gini": "Gini",
    "tss": "TSS",
    "brier_skill": "Brier skill",
    "hss": "HSS",
    "hit_rate": "hit rate",
    "false_alarm_ratio": "false-alarm ratio",
    "pr_auc": "PR-AUC",
}


@dataclass(frozen=True, eq=False)
class Scored:
    entry: Entry
    bootstrap: RegionBootstrap
    repeats: pd.DataFrame  # a row for each, and a column for each of `skill.all_scores`
    estimates: dict[str, Estimate]  # for each of WITH_INTERVALS

    def interval(self, score: str) -> Interval:
        return interval_of(self.bootstrap, score, self.estimates[score])


@dataclass(frozen=True)
class Reweighted:
    entry: Entry
    event_rate: float
    scores: dict[str, Interval]  # for each of AT_A_RATE


def score_entries(entries: Sequence[Entry]) -> list[Scored]:
    """The entries must share their samples."""
    bootstrap = entries[0].bootstrap()
    estimates = {name: estimate(bootstrap, name, [entry.repeats for entry in entries]) for name in WITH_INTERVALS}
    return [
        Scored(
            entry,
            bootstrap,
            pd.DataFrame([repeat.scores() for repeat in entry.repeats]),
            {name: found[k] for name, found in estimates.items()},
        )
        for k, entry in enumerate(entries)
    ]


def reweight(entries: Sequence[Entry], rate: float) -> list[Reweighted]:
    """The scores that depend on the event rate, were it `rate`. The entries must share their samples."""

    def mean(name: str, entry: Entry, weights: np.ndarray | None) -> np.ndarray:
        return np.mean([score_at_rate(name, repeat, rate, weights) for repeat in entry.repeats], axis=0)

    bootstrap = entries[0].bootstrap()
    found = {name: bootstrap.estimate([partial(mean, name, entry) for entry in entries]) for name in AT_A_RATE}
    return [
        Reweighted(entry, rate, {name: interval_of(bootstrap, name, found[name][k]) for name in AT_A_RATE})
        for k, entry in enumerate(entries)
    ]
