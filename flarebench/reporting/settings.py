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
    lacks_folds: bool  # and so could not be chosen


def rank_settings(cohort: Cohort) -> list[Trial]:
    """For each method that was run with several settings, those from best to worst."""
    if not cohort.result["validation"]:
        return []
    trials = []
    for groups in grouped(cohort.groups, lambda group: (group.name.method, group.result["scenario"])):
        if len(groups) > 1:
            trials += _ranked(groups)
    return trials


def _ranked(groups: list[Group]) -> list[Trial]:
    """Folds differ in difficulty, so settings are compared on those that all have."""
    common = set.intersection(*({run.result["fold"] for run in group.runs} for group in groups))
    ginis = {
        group: pd.Series([objective(run.result) for run in group.runs if not common or run.result["fold"] in common])
        for group in groups
    }
    # Under cv, a setting that lacks folds lacks test samples too.
    needs_most_folds = not common or groups[0].result["split"] == "cv"
    fewest = max(group.folds for group in groups) if needs_most_folds else 1
    ranked = sorted(groups, key=lambda group: (group.folds < fewest, -ginis[group].mean()))
    return [
        Trial(each, ginis[each].mean(), ginis[each].std(), each is ranked[0], each.folds < fewest) for each in ranked
    ]
