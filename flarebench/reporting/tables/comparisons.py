"""Tables that set forecasters against each other and against the baselines."""

import numpy as np
import pandas as pd

from flarebench.models.settings import STATS
from flarebench.reporting.baselines import BASELINES
from flarebench.reporting.findings import Findings
from flarebench.reporting.names import MODEL_LABELS, Name
from flarebench.reporting.overall import MEAN, Overall
from flarebench.reporting.ranking import Ranking
from flarebench.reporting.tables.table import EMPTY, Table, bounds, keys, shown, title, who


def best(findings: Findings) -> Table:
    """Its numbers are in scores.csv and gains.csv."""
    rows = []
    for analysis in findings.analyses:
        ranking, others = analysis.ranking, len(analysis.ranking.chosen) - 1
        rows.append(
            {
                "scenario": analysis.title,
                "best model": ranking.best.name.label,
                "Gini": ranking.best.score,
                "tied with": f"{len(ranking.tied)} of {others}" if others and ranking.bootstrap.supported else EMPTY,
                "gain over best baseline": ranking.gain(ranking.best.name, ranking.baselines[0].name),
                "test samples": len(analysis.best.samples),
                "regions with an event": ranking.bootstrap.positive_regions,
            }
        )
    caption = (
        "The best model of each scenario, with 95% intervals. Tied means that a paired bootstrap over active regions, "
        "corrected for all pairs, can't tell a model from the best. The best of many scores is itself optimistic."
    )
    return Table("best", caption, shown(rows), None, sections="", printed=False)


def mean_gini(overall: Overall | None) -> Table | None:
    if overall is None:
        return None
    each_scenario = {}
    for analysis in overall.analyses:
        standings = analysis.ranking.standings + analysis.ranking.baselines
        methods = {each.name.method: each.score.value for each in reversed(standings)}  # as its chosen setting
        each_scenario[analysis.scenario] = methods | {each.name: each.score.value for each in standings}
    rows, data = [], []
    for name, score, rank in overall.ranking.standings + overall.ranking.baselines:
        ginis = {scenario: values[name] for scenario, values in each_scenario.items()}
        parts = {title(scenario): gini for scenario, gini in ginis.items()}
        rows.append({"model": name.label, "mean Gini": score} | parts | {"rank": rank})
        data.append(keys(MEAN, name) | bounds("gini", score) | {"gini_rank": rank} | ginis)
    caption = f"Mean Gini over {overall.scenarios}, with 95% intervals from a bootstrap over active regions."
    return Table("mean_gini", caption, shown(rows), pd.DataFrame(data))


def gains(findings: Findings) -> Table:
    rows: dict[tuple[str, Name], dict[str, object]] = {}
    data: dict[tuple[str, Name, Name], dict[str, object]] = {}
    for scenario, score, ranking in _rankings(findings):
        for name, over, gain in ranking.gains:
            data.setdefault((scenario, name, over), keys(scenario, name) | {"over": over.key})
            data[scenario, name, over] |= bounds(f"{score}_gain", gain)
            if score == "gini":
                column = over.label if over in BASELINES else MODEL_LABELS[STATS]
                rows.setdefault((scenario, name), who(scenario, name))[column] = gain
    caption = (
        "Each model's gain in Gini over each baseline. The 95% intervals are paired, and corrected for the number of "
        "models. Pixel statistics are those of the same channel, or failing that of the best."
    )
    return Table("gains", caption, shown(rows.values()), pd.DataFrame(data.values()))


def pairs(findings: Findings) -> Table | None:
    parts = []
    for scenario, score, ranking in _rankings(findings):
        names, found = np.array([each.name.key for each in ranking.standings], object), ranking.differences
        first, second = np.triu_indices(len(names), 1)
        gap, margin = found.difference[first, second], found.margin[first, second]
        real = pd.arrays.BooleanArray(found.real[first, second], np.isnan(margin))
        part = pd.DataFrame({"scenario": scenario, "score": score, "first": names[first], "second": names[second]})
        parts.append(part.assign(difference=gap, low=gap - margin, high=gap + margin, real=real))
    data = pd.concat(parts, ignore_index=True)
    return Table("comparisons", "Every paired difference.", None, data) if len(data) else None


def _rankings(findings: Findings) -> list[tuple[str, str, Ranking]]:
    """Each with its scenario and score."""
    overall = [(MEAN, "gini", findings.overall.ranking)] if findings.overall else []
    return overall + [(each.scenario, *ranked) for each in findings.analyses for ranked in each.rankings.items()]
