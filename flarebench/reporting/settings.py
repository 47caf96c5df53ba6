"""Settings of one method, such as its learning rates, ranked on the validation split alone."""

from dataclasses import dataclass

import pandas as pd

from flarebench.reporting.cohorts import Cohort, Group, grouped
from flarebench.runs.result import objective


@dataclass(frozen=True)
class Trial:
    group: Group
    validation_gini: float
    sd: float  # over its runs
    chosen: bool


def rank_settings(cohort: Cohort) -> list[Trial]:
    """For each method that was run with several settings, those from best to worst."""
    if not cohort.result["validation"]:
        return []
    trials = []
    for groups in grouped(cohort.groups, lambda group: (group.name.method, group.result["scenario"])):
        if len(groups) > 1:
            ginis = {group: pd.Series([objective(run.result) for run in group.runs]) for group in groups}
            # Folds differ in difficulty, so a setting that lacks some can't win.
            ranked = sorted(groups, key=lambda group: (-group.folds, -ginis[group].mean()))
            trials += [Trial(group, ginis[group].mean(), ginis[group].std(), group is ranked[0]) for group in ranked]
    return trials
