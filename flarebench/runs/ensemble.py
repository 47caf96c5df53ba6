"""The runs of one group as one model: its score is their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from flarebench.data.decisions import Calibrations, calibrate_scenarios, decide
from flarebench.runs.folder import RunFolder


@dataclass
class FinishedRun:
    folder: RunFolder
    result: dict[str, Any]
    predictions: pd.DataFrame

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        return cls(folder, folder.read_result(), folder.read_predictions())


def mean_scores(runs: Sequence[FinishedRun], split: str) -> pd.DataFrame:
    """Each sample's mean score over the runs that had it in `split`."""
    rows = pd.concat(run.predictions[run.predictions.split == split].drop_duplicates("id") for run in runs)
    return rows.groupby("id", as_index=False).agg({"region": "first", "peak_flux": "first", "score": "mean"})


def ensemble_calibrations(runs: Sequence[FinishedRun]) -> Calibrations:
    """From validation scores alone, each given by members that did not train on that sample."""
    held_out = mean_scores(runs, "validation")
    scenarios = runs[0].result["validation"]
    rates = {
        name: float(np.mean([run.result["validation"][name]["climatology"] for run in runs])) for name in scenarios
    }
    return calibrate_scenarios(held_out.peak_flux, held_out.score, rates)


def ensemble_predictions(runs: Sequence[FinishedRun]) -> pd.DataFrame:
    """Test predictions of runs that share a test split, with the climatology that they assume."""
    test, calibrations = mean_scores(runs, "test"), ensemble_calibrations(runs)
    table = decide(test, test.score, calibrations).dropna(subset="label")
    return table.assign(climatology=table.scenario.map({name: c.event_rate for name, c in calibrations.items()}))
