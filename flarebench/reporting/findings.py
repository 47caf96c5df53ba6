"""All that a report knows of one cohort, as typed rows. Tables, figures and sentences are made from this alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flarebench.reporting.analysis import Analysis, analyse
from flarebench.reporting.cohorts import Cohort
from flarebench.reporting.entries import Entry
from flarebench.reporting.mistakes import Mistake, worst_mistakes
from flarebench.reporting.outside import Outsider
from flarebench.reporting.overall import MEAN, Overall, mean_gini
from flarebench.reporting.ranking import Ranking
from flarebench.reporting.scores import Reweighted, reweight
from flarebench.reporting.settings import Trial, rank_settings
from flarebench.reporting.strata import Stratum, stratify


@dataclass(frozen=True)
class Findings:
    cohort: Cohort
    analyses: list[Analysis]
    overall: Overall | None
    trials: list[Trial]
    outsiders: list[Outsider]  # those that have some of its test samples
    strata: dict[str, list[Stratum]]  # by what divides them
    event_rates: Mapping[str, float]  # the user's, by scenario
    reweighted: list[Reweighted]
    mistakes: dict[Entry, list[Mistake]]  # of the best of our own models in each scenario

    @property
    def rankings(self) -> dict[str, Ranking]:
        """By Gini: overall first, and then in each scenario."""
        overall = {MEAN: self.overall.ranking} if self.overall else {}
        return overall | {analysis.scenario: analysis.ranking for analysis in self.analyses}

    @property
    def headline(self) -> Ranking:
        return next(iter(self.rankings.values()))


def investigate(
    cohort: Cohort, outsiders: Sequence[Outsider], by: Sequence[str], event_rates: Mapping[str, float]
) -> Findings:
    analyses = analyse(cohort, outsiders)
    names = {entry.name for analysis in analyses for entry in analysis.entries}
    reweighted = [
        row
        for analysis in analyses
        if analysis.scenario in event_rates
        for row in reweight(analysis.entries, event_rates[analysis.scenario])
    ]
    best_own = [next(entry for entry in analysis.entries if entry.group) for analysis in analyses]
    return Findings(
        cohort=cohort,
        analyses=analyses,
        overall=mean_gini(analyses),
        trials=rank_settings(cohort),
        outsiders=[outsider for outsider in outsiders if outsider.name in names],
        strata={key: stratify(key, cohort.samples, analyses) for key in by},
        event_rates=event_rates,
        reweighted=reweighted,
        mistakes={entry: worst_mistakes(entry) for entry in best_own},
    )
