"""Gini averaged over the study's three scenarios: the one figure by which channels and models are compared."""

from functools import partial

import numpy as np
import pandas as pd

from flarebench.data.scenarios import STUDY_SCENARIOS
from flarebench.reporting.analysis import Analysis, Entry
from flarebench.verification.bootstrap import RegionBootstrap


def mean_ginis(analyses: list[Analysis]) -> pd.DataFrame:
    """A row for each model and baseline that has all three, with its paired gain over each baseline."""
    study = [analysis for analysis in analyses if analysis.scenario in STUDY_SCENARIOS]
    teams: dict[tuple[str, str], list[Entry]] = {}
    for analysis in study:
        for entry in analysis.compared:
            teams.setdefault((entry.group["channel"], entry.group.model), []).append(entry)
        for title, entry in analysis.fitted.items():
            teams.setdefault(("", title), []).append(entry)
    teams = {key: team for key, team in teams.items() if len(team) == len(STUDY_SCENARIOS)}
    if not teams:
        return pd.DataFrame()
    firsts = [analysis.compared[0] for analysis in study]
    regions = pd.concat(entry.samples for entry in firsts).drop_duplicates("id").set_index("id").region
    rows = [regions.index.get_indexer(entry.samples.id) for entry in firsts]
    rarest = min(firsts, key=lambda entry: entry.row["positive_regions"])
    bootstrap = RegionBootstrap(regions.index.isin(rarest.samples.id[rarest.repeats[0].label == 1]), regions)

    def mean(team: list[Entry], weights: np.ndarray | None) -> np.ndarray:
        ginis = [
            np.mean([repeat.statistic("gini", None if weights is None else weights[at]) for repeat in e.repeats], 0)
            for e, at in zip(team, rows, strict=True)
        ]
        return np.mean(ginis, axis=0)

    found = bootstrap.estimate([partial(mean, team) for team in teams.values()])
    table = pd.DataFrame(list(teams), columns=["channel", "model"]).assign(gini=[each.value for each in found])
    table[["gini_low", "gini_high"]] = [bootstrap.interval(each) for each in found]
    for (channel, title), theirs in zip(teams, found, strict=True):
        if not channel:
            gains = bootstrap.gains([(each, theirs) for each in found])
            table[f"gain over {title}"], table[f"margin over {title}"] = gains.difference, gains.margin
    return table.sort_values("gini", ascending=False)
