"""A trained network's predictions and scores on the validation and test splits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from flarebench.data.datamodule import FlareDataModule
from flarebench.data.scenarios import JOINT, flux_estimate
from flarebench.runs.folder import PREDICTION_COLUMNS
from flarebench.runs.result import Scores
from flarebench.verification import skill
from flarebench.verification.decisions import Calibrations, decide


def prediction_table(
    data: FlareDataModule, scores: Mapping[str, np.ndarray], calibrations: Calibrations
) -> pd.DataFrame:
    """A row for each sample and scenario that includes it. `scores` are by role."""
    tables = []
    for role, values in scores.items():
        table = decide(data.samples.iloc[data.rows[role]], values, calibrations).dropna(subset="label")
        tables.append(table.assign(split=role, protocol=data.protocol)[PREDICTION_COLUMNS])
    predictions = pd.concat(tables, ignore_index=True)
    if data.scenario == JOINT:
        predictions["flux_estimate"] = flux_estimate(predictions.score)
    return predictions


def scores_of(role: str, predictions: pd.DataFrame, calibrations: Calibrations) -> Scores:
    found = {}
    for name, rows in predictions[predictions.split == role].groupby("scenario", sort=False):
        calibration = calibrations[name]
        labels = rows.label.to_numpy(int)
        found[name] = skill.all_scores(labels, rows.score, rows.forecast, rows.probability, calibration.event_rate)
        found[name] |= {"threshold": calibration.threshold, "climatology": calibration.event_rate}
    return found


def flux_errors(predictions: pd.DataFrame) -> dict[str, float]:
    """A joint model's mean absolute error in W/m², by role."""
    samples = predictions.drop_duplicates("id")
    errors = (samples.flux_estimate - samples.peak_flux).abs()
    return errors.groupby(samples.split, sort=False).mean().to_dict()


def unusable_frames(data: FlareDataModule) -> dict[str, dict[str, int]]:
    counts = {}
    for role in data.rows:
        usable = data.dataset(role).column("usable").numpy()
        without_any = ~usable.any(axis=(1, 2))
        counts[role] = {
            "frames": usable.size,
            "masked": int((~usable).sum()),
            "samples_without_any": int(without_any.sum()),
        }
    return counts
