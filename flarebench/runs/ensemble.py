"""The runs of one group as one model: its score is their mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from flarebench.runs.folder import RunFolder
from flarebench.runs.result import Result, monitored
from flarebench.verification.decisions import Calibrations, calibrate_scenarios, decide


@dataclass
class FinishedRun:
    folder: RunFolder
    result: Result

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.folder.read_predictions()


def finished_groups(folders: Iterable[RunFolder]) -> dict[str, list[FinishedRun]]:
    """The finished runs by group, in the order of seed and fold. Copies of a run count once."""
    read = (FinishedRun(folder, folder.read_result()) for folder in folders if folder.finished)
    runs = {(run.result["group"], run.result["seed"], run.result["fold"]): run for run in read}
    groups: dict[str, list[FinishedRun]] = {}
    for key in sorted(runs):
        groups.setdefault(key[0], []).append(runs[key])
    return groups


def mean_scores(runs: Sequence[FinishedRun], split: str) -> pd.DataFrame:
    """Each sample's mean score over the runs that had it in `split`."""
    rows = pd.concat(run.predictions[run.predictions.split == split].drop_duplicates("id") for run in runs)
    return rows.groupby("id", as_index=False).agg({"region": "first", "peak_flux": "first", "score": "mean"})


def ensemble_calibrations(runs: Sequence[FinishedRun]) -> Calibrations:
    """From the monitored split's scores alone, each given by members that did not train on that sample."""
    split, scenarios = monitored(runs[0].result)
    held_out = mean_scores(runs, split)
    scores = [monitored(run.result)[1] for run in runs]
    rates = {name: float(np.mean([each[name]["climatology"] for each in scores])) for name in scenarios}
    return calibrate_scenarios(held_out.peak_flux, held_out.score, rates)


def ensemble_predictions(runs: Sequence[FinishedRun]) -> pd.DataFrame:
    """Test predictions of runs that share a test split, with the climatology that they assume."""
    test, calibrations = mean_scores(runs, "test"), ensemble_calibrations(runs)
    table = decide(test, test.score, calibrations).dropna(subset="label")
    return table.assign(climatology=table.scenario.map({name: c.event_rate for name, c in calibrations.items()}))
