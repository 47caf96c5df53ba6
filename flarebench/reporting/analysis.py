"""Each scenario of a cohort: everyone's scores on the same samples, and their ranking."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from data_prep.plumbing.errors import InputError
from flarebench.data.scenarios import parse_scenario
from flarebench.reporting.baselines import baseline_entries, unfitted_entries
from flarebench.reporting.cohorts import Cohort, grouped
from flarebench.reporting.entries import Entry, ensemble_entries, group_entries
from flarebench.reporting.outside import Outsider
from flarebench.reporting.ranking import Contender, Ranking, rank
from flarebench.reporting.scores import Scored, score_entries
from flarebench.reporting.settings import rank_settings

RANKED_BY = ("gini", "tss")


@dataclass(frozen=True)
class Analysis:
    scenario: str
    compared: list[Scored]  # in the order of the ranking by Gini
    apart: list[Scored]  # on other samples, as when folds are missing
    ensembles: list[Scored]
    baselines: list[Scored]  # fitted, and on the same samples as `compared`; strongest first
    unfitted: list[Scored]
    rankings: dict[str, Ranking]  # for each of RANKED_BY
    tested: int  # samples, before those that an outsider lacks were left out

    @property
    def title(self) -> str:
        return parse_scenario(self.scenario).title

    @property
    def narrowed(self) -> bool:
        return len(self.best.samples) < self.tested

    @property
    def ranking(self) -> Ranking:
        return self.rankings["gini"]

    @property
    def best(self) -> Entry:
        return self.compared[0].entry

    @property
    def entries(self) -> list[Entry]:
        """All that share the samples: models, outsiders and fitted baselines."""
        return [scored.entry for scored in self.compared + self.baselines]


def analyse(cohort: Cohort, outsiders: Sequence[Outsider] = ()) -> list[Analysis]:
    passed_over = {trial.group for trial in rank_settings(cohort) if not trial.chosen}
    entries = [entry for group in cohort.groups for entry in group_entries(group, chosen=group not in passed_over)]
    ensembles = [entry for group in cohort.groups for entry in ensemble_entries(group)]
    return [
        _analyse(cohort.samples, _of(scenario, entries), _of(scenario, ensembles), outsiders)
        for scenario in cohort.scenarios
    ]


def _analyse(
    samples: pd.DataFrame, entries: list[Entry], ensembles: list[Entry], outsiders: Sequence[Outsider]
) -> Analysis:
    # Only entries with identical samples can be paired; a partial cross-validation has fewer.
    ours, *partial = sorted(grouped(entries, _ids), key=lambda same: (-len(same[0].samples), -len(same)))
    most_folds = max(ours, key=_folds)
    theirs = [entry for outsider in outsiders if (entry := outsider.entry(most_folds))]
    common = _common_ids(most_folds, theirs)
    compared = [entry.among(common) for entry in ours + theirs]
    scored = score_entries(compared + baseline_entries(samples, most_folds.among(common)))
    models, baselines = scored[: len(compared)], scored[len(compared) :]
    rankings = {
        score: rank(scored[0].bootstrap, _contenders(models, score), _contenders(baselines, score))
        for score in RANKED_BY
    }
    models = _best_first(models)
    ensembles = [entry.among(common) if _ids(entry) == _ids(most_folds) else entry for entry in ensembles]
    return Analysis(
        scenario=most_folds.scenario,
        compared=models,
        apart=_best_first([each for same in partial for each in score_entries(same)]),
        ensembles=_best_first(_score_apart(ensembles)),
        baselines=_best_first(baselines),
        unfitted=_score_apart(unfitted_entries(samples, models[0].entry)),
        rankings=rankings,
        tested=len(most_folds.samples),
    )


def _common_ids(ours: Entry, theirs: list[Entry]) -> pd.Series:
    for entry in theirs:
        ours = ours.among(entry.samples.id)
        if len(set(ours.labels)) < 2:
            raise InputError(
                f"With {entry.name.key}, the {len(ours.samples)} common test samples of {ours.scenario} lack a class. "
                "Give forecasts for more of the test samples, or remove that scenario's rows."
            )
    return ours.samples.id


def _score_apart(entries: list[Entry]) -> list[Scored]:
    return [scored for same in grouped(entries, _ids) for scored in score_entries(same)]


def _best_first(scores: list[Scored]) -> list[Scored]:
    return sorted(scores, key=lambda scored: (not scored.entry.chosen, -scored.estimates["gini"].value))


def _contenders(scores: list[Scored], score: str) -> list[Contender]:
    return [Contender(scored.entry.name, scored.estimates[score], scored.entry.chosen) for scored in scores]


def _of(scenario: str, entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.scenario == scenario]


def _ids(entry: Entry) -> tuple[str, ...]:
    return tuple(entry.samples.id.tolist())


def _folds(entry: Entry) -> int:
    return entry.group.folds if entry.group else 0
