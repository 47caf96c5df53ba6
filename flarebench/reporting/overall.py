"""Gini averaged over scenarios: the one figure by which channels and models are compared."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from flarebench.data.scenarios import STUDY_SCENARIOS
from flarebench.reporting.analysis import Analysis
from flarebench.reporting.cohorts import grouped
from flarebench.reporting.entries import Entry
from flarebench.reporting.ranking import Contender, Ranking, rank
from flarebench.verification.bootstrap import RegionBootstrap

MEAN = "mean"  # in place of a scenario's name


@dataclass(frozen=True)
class Overall:
    analyses: list[Analysis]  # those averaged
    ranking: Ranking

    @property
    def scenarios(self) -> str:
        *others, last = (analysis.title for analysis in self.analyses)
        return f"{', '.join(others)} and {last}"


def mean_gini(analyses: list[Analysis]) -> Overall | None:
    """Over the study's three scenarios, or if one wasn't run, over all that were. A model must have each."""
    study = [analysis for analysis in analyses if analysis.scenario in STUDY_SCENARIOS]
    averaged = study if len(study) == len(STUDY_SCENARIOS) else analyses
    models = _teams([scored.entry for analysis in averaged for scored in analysis.compared], len(averaged))
    baselines = _teams([scored.entry for analysis in averaged for scored in analysis.baselines], len(averaged))
    if len(averaged) < 2 or not any(team[0].chosen for team in models):
        return None

    # One draw of regions serves all scenarios, because they share samples.
    samples = pd.concat(analysis.best.samples for analysis in averaged).drop_duplicates("id")
    rows = [pd.Index(samples.id).get_indexer(analysis.best.samples.id) for analysis in averaged]
    bootstrap = RegionBootstrap.across([analysis.ranking.bootstrap for analysis in averaged], samples.region)

    def mean(team: list[Entry], weights: np.ndarray | None) -> np.ndarray:
        ginis = []
        for entry, at in zip(team, rows, strict=True):
            own = None if weights is None else weights.take(at, axis=0)
            ginis.append(np.mean([repeat.statistic("gini", own) for repeat in entry.repeats], axis=0))
        return np.mean(ginis, axis=0)

    contenders = []
    teams = models + baselines
    for team, estimate in zip(teams, bootstrap.estimate([partial(mean, team) for team in teams]), strict=True):
        one_setting = len({entry.name for entry in team}) == 1
        contenders.append(Contender(team[0].name if one_setting else team[0].name.method, estimate, team[0].chosen))
    return Overall(averaged, rank(bootstrap, contenders[: len(models)], contenders[len(models) :]))


def _teams(entries: list[Entry], size: int) -> list[list[Entry]]:
    """A forecaster's entries in all scenarios. Its chosen settings may differ between them."""
    teams = grouped(entries, lambda entry: (entry.chosen, entry.name.method if entry.chosen else entry.name))
    return [team for team in teams if len(team) == size]
