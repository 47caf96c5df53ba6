"""One forecaster's test forecasts in one scenario: a group's, an ensemble's, a baseline's or an outsider's."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from flarebench.data.scenarios import JOINT, flux_estimate
from flarebench.reporting.cohorts import Group, grouped
from flarebench.reporting.names import Name
from flarebench.runs.ensemble import FinishedRun, ensemble_predictions
from flarebench.verification.bootstrap import RegionBootstrap
from flarebench.verification.forecasts import Forecasts


@dataclass(frozen=True, eq=False)
class Entry:
    name: Name
    scenario: str
    samples: pd.DataFrame  # id, region and peak_flux, in the order of their ids
    repeats: list[Forecasts]
    group: Group | None = None
    chosen: bool = True  # unless another setting did better on the validation split
    optimism: float = math.nan
    flux_mae: float = math.nan

    @property
    def labels(self) -> np.ndarray:
        return self.repeats[0].label

    @property
    def probabilities(self) -> list[np.ndarray]:
        """Each repeat's. An outsider may have none."""
        return [repeat.probability for repeat in self.repeats if repeat.probability is not None]

    def bootstrap(self) -> RegionBootstrap:
        return RegionBootstrap(self.labels, self.samples.region)

    def among(self, ids: pd.Series) -> "Entry":
        keep = self.samples.id.isin(ids).to_numpy()
        if keep.all():
            return self
        repeats = [repeat.take(keep) for repeat in self.repeats]
        return replace(self, samples=self.samples[keep], repeats=repeats, optimism=math.nan, flux_mae=math.nan)


def entry_from(name: Name, scenario: str, tables: Sequence[pd.DataFrame], pooled_folds: bool) -> Entry:
    """From a table of test predictions for each repeat."""
    tables = [table.sort_values("id") for table in tables]
    ranked = "probability" if pooled_folds else "score"  # folds' raw scores have no common scale
    columns = ("label", ranked, "forecast", "probability", "climatology")
    repeats = [Forecasts(*(table[column].to_numpy(float) for column in columns)) for table in tables]
    return Entry(name, scenario, tables[0][["id", "region", "peak_flux"]], repeats)


def group_entries(group: Group, chosen: bool) -> list[Entry]:
    """An entry for each scenario that the group answers."""
    entries = _entries(group, [pd.concat(map(_test_predictions, runs)) for runs in group.repeats])
    return [replace(entry, chosen=chosen, optimism=_optimism(group, entry.scenario)) for entry in entries]


def ensemble_entries(group: Group) -> list[Entry]:
    """Under `cv` each fold has its own ensemble, because one fold's validation split is another's test split."""
    teams = [group.runs]
    if group.result["split"] == "cv":
        teams = grouped(itertools.chain(*group.repeats), lambda run: run.result["fold"])
    return _entries(group, [pd.concat(map(ensemble_predictions, teams))]) if len(teams[0]) > 1 else []


def _entries(group: Group, tables: list[pd.DataFrame]) -> list[Entry]:
    entries = []
    for scenario in group.result["test"]:
        parts = [table[table.scenario == scenario] for table in tables]
        entry = entry_from(group.name, scenario, parts, pooled_folds=group.result["split"] == "cv")
        has_flux = (group.result["scenario"], scenario) == (JOINT, "c_plus")  # which includes every sample
        entries.append(replace(entry, group=group, flux_mae=_flux_mae(parts) if has_flux else math.nan))
    return entries


def _test_predictions(run: FinishedRun) -> pd.DataFrame:
    test = run.predictions[run.predictions.split == "test"]
    rates = {scenario: scores["climatology"] for scenario, scores in run.result["test"].items()}
    return test.assign(climatology=test.scenario.map(rates))


def _flux_mae(tables: list[pd.DataFrame]) -> float:
    return float(np.mean([np.abs(flux_estimate(table.score) - table.peak_flux).mean() for table in tables]))


def _optimism(group: Group, scenario: str) -> float:
    if group.result["protocol"] != "strict":
        return math.nan
    scores = [run.result["test"][scenario] for runs in group.repeats for run in runs]
    return float(np.mean([test["best_tss"] - test["tss"] for test in scores]))
