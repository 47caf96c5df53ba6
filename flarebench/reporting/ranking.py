"""Forecasters ranked by one score: who is best, which differences are real, and what each adds to the baselines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from data_prep.channels import NOAA
from flarebench.models.settings import STATS
from flarebench.reporting.names import Name
from flarebench.verification.bootstrap import Differences, Estimate, RegionBootstrap
from flarebench.verification.forecasts import Interval, interval_of


class Rank(StrEnum):
    BEST = "best"
    TIED = "tied"
    WORSE = "worse"
    UNKNOWN = "unknown"  # too few regions to tell
    NOT_CHOSEN = "not chosen"  # another setting did better on the validation split
    BASELINE = "baseline"


class Contender(NamedTuple):
    name: Name
    estimate: Estimate
    chosen: bool = True


class Standing(NamedTuple):
    name: Name
    score: Interval
    rank: Rank


class Gain(NamedTuple):
    name: Name
    over: Name
    gain: Interval


@dataclass(frozen=True)
class Ranking:
    standings: list[Standing]  # best first, and settings that weren't chosen last
    differences: Differences  # between the standings, in their order
    baselines: list[Standing]  # strongest first
    gains: list[Gain]
    bootstrap: RegionBootstrap

    @property
    def best(self) -> Standing:
        return self.standings[0]

    @property
    def chosen(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank != Rank.NOT_CHOSEN]

    @property
    def tied(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank == Rank.TIED]

    def gain(self, name: Name, over: Name) -> Interval:
        return next(gain.gain for gain in self.gains if (gain.name, gain.over) == (name, over))


def rank(bootstrap: RegionBootstrap, models: Sequence[Contender], baselines: Sequence[Contender]) -> Ranking:
    """By Gini or TSS, whose estimates all come from `bootstrap`."""
    models = sorted(models, key=lambda model: (not model.chosen, -model.estimate.value))
    baselines = sorted(baselines, key=lambda baseline: -baseline.estimate.value)
    differences = bootstrap.compare([model.estimate for model in models])

    def standing(contender: Contender, rank: Rank) -> Standing:
        return Standing(contender.name, interval_of(bootstrap, "gini", contender.estimate), rank)

    standings = [standing(model, _rank(place, model, differences)) for place, model in enumerate(models)]
    gains = [gain for baseline in baselines for gain in _gains(bootstrap, [(model, baseline) for model in models])]
    gains += _gains(bootstrap, _paired_with_stats(models))
    return Ranking(standings, differences, [standing(each, Rank.BASELINE) for each in baselines], gains, bootstrap)


def _rank(place: int, model: Contender, differences: Differences) -> Rank:
    if place == 0:
        return Rank.BEST
    if not model.chosen:
        return Rank.NOT_CHOSEN
    if math.isnan(differences.margin[0, place]):
        return Rank.UNKNOWN
    return Rank.WORSE if differences.difference[0, place] > differences.margin[0, place] else Rank.TIED


def _gains(bootstrap: RegionBootstrap, pairs: list[tuple[Contender, Contender]]) -> list[Gain]:
    if not pairs:
        return []
    found = bootstrap.gains([(ours.estimate, theirs.estimate) for ours, theirs in pairs])
    return [
        Gain(ours.name, theirs.name, Interval(gap, gap - margin, gap + margin))
        for (ours, theirs), gap, margin in zip(pairs, found.difference, found.margin, strict=True)
    ]


def _paired_with_stats(models: Sequence[Contender]) -> list[tuple[Contender, Contender]]:
    """Each other model with the best `stats` model on its channel, or failing that on any. `models` is best first."""
    stats = [model for model in models if model.name.base == STATS and model.name.channel not in ("", NOAA)]
    best_by_channel = {model.name.channel: model for model in reversed(stats)}
    others = [model for model in models if stats and model.name.base != STATS]
    return [(model, best_by_channel.get(model.name.channel, stats[0])) for model in others]
