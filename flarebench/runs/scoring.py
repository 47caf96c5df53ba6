"""A trained network's predictions and scores on the validation and test splits."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from flarebench.data.decisions import Calibrations, calibrate_scenarios, decide, event_rates
from flarebench.data.module import FlareData
from flarebench.data.scenarios import JOINT, SCENARIOS, flux_estimate, scored_on
from flarebench.models.network import Network
from flarebench.runs.folder import PREDICTION_COLUMNS
from flarebench.runs.spec import Spec
from flarebench.verification import skill

HELD_OUT = ("validation", "test")


def evaluate(network: Network, data: FlareData, spec: Spec) -> tuple[Calibrations, pd.DataFrame, dict[str, Any]]:
    """Calibrate on validation, then score. Only `test_selected` lets the test split set the threshold."""
    samples = {role: data.samples.iloc[rows] for role, rows in data.rows.items()}
    scores = {
        role: torch.cat([network.score(b.images, b.usable) for b in data.in_order(data.rows[role])]).double().numpy()
        for role in HELD_OUT
    }
    rates = event_rates(samples["train"].peak_flux, scored_on(spec.scenario))
    calibrations = calibrate_scenarios(samples["validation"].peak_flux, scores["validation"], rates)
    if spec.selects_on == "test":
        flux = samples["test"].peak_flux.to_numpy()
        for name, calibration in calibrations.items():
            used = SCENARIOS[name].includes(flux)
            _, threshold = skill.best_tss(SCENARIOS[name].labels(flux[used]), scores["test"][used])
            calibrations[name] = replace(calibration, threshold=threshold)

    tables = []
    results: dict[str, Any] = {}
    for role in HELD_OUT:
        table = decide(samples[role], scores[role], calibrations).dropna(subset="label")
        tables.append(table.assign(split=role, protocol=spec.protocol)[PREDICTION_COLUMNS])
        results[role] = {
            name: skill.all_scores(part.label.to_numpy(int), part.score, part.forecast, part.probability, rates[name])
            | {"threshold": calibrations[name].threshold, "climatology": rates[name]}
            for name, part in table.groupby("scenario", sort=False)
        }
    predictions = pd.concat(tables, ignore_index=True)
    if spec.scenario == JOINT:
        predictions["flux_estimate"] = flux_estimate(predictions.score)
        errors = {role: np.abs(flux_estimate(scores[role]) - samples[role].peak_flux) for role in HELD_OUT}
        results["flux_mae"] = {role: float(error.mean()) for role, error in errors.items()}
    return calibrations, predictions, results


def unusable_frames(data: FlareData) -> dict[str, dict[str, int]]:
    usable = np.stack([channel.usable for channel in data.batches.channels], axis=1)
    return {
        role: {
            "frames": int(usable[rows].size),
            "masked": int((~usable[rows]).sum()),
            "samples_without_any": int((~usable[rows].any(axis=(1, 2))).sum()),
        }
        for role, rows in data.rows.items()
    }
