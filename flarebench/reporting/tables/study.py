"""The study's tables: its classes, and for each scenario the scores by channel and model."""

import itertools

import pandas as pd

from data_prep.samples import class_counts
from flarebench.data.scenarios import STUDY_SCENARIOS
from flarebench.reporting.analysis import Analysis
from flarebench.reporting.cohorts import Cohort, in_channel_order
from flarebench.reporting.names import Name, family_labels
from flarebench.reporting.scores import TITLES, Scored
from flarebench.reporting.study import REPORTED
from flarebench.reporting.tables.table import EMPTY, Table, shown

SCORES = ("tss", "gini")


def study_tables(cohort: Cohort, analyses: list[Analysis]) -> list[Table]:
    """The study's scenarios keep its numbers, 2 to 4, and the others follow."""
    further = itertools.count(2 + len(STUDY_SCENARIOS))
    tables = [_classes(cohort.samples)]
    for analysis in analyses:
        in_study = analysis.scenario in STUDY_SCENARIOS
        number = 2 + STUDY_SCENARIOS.index(analysis.scenario) if in_study else next(further)
        tables.append(_by_channel(cohort, analysis, number))
    return tables


def _classes(samples: pd.DataFrame) -> Table:
    counts = class_counts(samples)
    counts.columns = [" ".join(pair) for pair in counts.columns]
    counts = counts.reset_index()
    caption = "Samples and regions per class in the dataset's splits."
    return Table("table1_classes", caption, counts.astype(str), counts, number=1)


def _by_channel(cohort: Cohort, analysis: Analysis, number: int) -> Table:
    ours = [scored for scored in analysis.compared + analysis.apart if scored.entry.group and scored.entry.chosen]
    found = {(scored.entry.name.channel, scored.entry.name.family): scored for scored in ours}
    names: list[Name] = [scored.entry.name for scored in ours]
    channels = {name.channel: name.channel_label for name in names}
    labels = family_labels(names)
    families = [family for family in dict.fromkeys(group.name.family for group in cohort.groups) if family in labels]

    def text(channel: str, family: str, score: str) -> str:
        scored = found.get((channel, family))
        return _spread(scored, score) + (" *" if scored in analysis.apart else "") if scored else EMPTY

    rows = [
        {"score": TITLES[score], "channel": channels[channel]}
        | {labels[family]: text(channel, family, score) for family in families}
        for score in SCORES
        for channel in in_channel_order(channels)
    ]
    data = [
        {"channel": channel}
        | {f"{family} {TITLES[score]}": text(channel, family, score) for family in families for score in SCORES}
        for channel in in_channel_order(channels)
    ]
    caption = f"{analysis.title} on the test split"
    caption += ": mean ± sd (max) over repeats." if any(len(scored.repeats) > 1 for scored in ours) else "."
    if analysis.apart:
        caption += " * On other samples, because folds are missing."
    if cohort.matches_study and analysis.scenario in STUDY_SCENARIOS:
        tss, gini = (REPORTED[analysis.scenario, score].text for score in SCORES)
        caption += f" The study reports, on the full dataset, TSS {tss} and Gini {gini}."
    return Table(f"table{number}_{analysis.scenario}", caption, shown(rows), pd.DataFrame(data), "score", number)


def _spread(scored: Scored, score: str) -> str:
    values = scored.repeats[score]
    return f"{values.mean():z.2f}" + (f" ± {values.std():.2f} ({values.max():z.2f})" if len(values) > 1 else "")
