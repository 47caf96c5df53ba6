"""From one score per sample to a probability and a forecast in each scenario that a model answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from flarebench.data.scenarios import SCENARIOS
from flarebench.verification.calibration import Calibration, calibrate

Calibrations = dict[str, Calibration]


def event_rates(peak_flux: ArrayLike, scenarios: tuple[str, ...]) -> dict[str, float]:
    flux = np.asarray(peak_flux)
    return {name: float(SCENARIOS[name].labels(flux[SCENARIOS[name].includes(flux)]).mean()) for name in scenarios}


def calibrate_scenarios(peak_flux: ArrayLike, scores: ArrayLike, rates: dict[str, float]) -> Calibrations:
    """Fit on held-out scores. Probabilities assume `rates`."""
    flux, scores, fitted = np.asarray(peak_flux), np.asarray(scores), {}
    for name, rate in rates.items():
        used = SCENARIOS[name].includes(flux)
        fitted[name] = calibrate(SCENARIOS[name].labels(flux[used]), scores[used], rate)
    if nested(fitted):  # an M alarm implies a C alarm
        stricter = max(fitted["m_plus"].threshold, fitted["c_plus"].threshold)
        fitted["m_plus"] = replace(fitted["m_plus"], threshold=stricter)
    return fitted


def nested(calibrations: Calibrations) -> bool:
    """Whether P(≥M) has a P(≥C) that it must not exceed."""
    return "m_plus" in calibrations and "c_plus" in calibrations


def decide(samples: pd.DataFrame, scores: ArrayLike, calibrations: Calibrations) -> pd.DataFrame:
    """A row per sample and scenario. `label` is empty without a flux, or for the class that a scenario omits."""
    scores, flux = np.asarray(scores, dtype=float), samples.peak_flux.to_numpy(float)
    probabilities = {name: calibration.probability(scores) for name, calibration in calibrations.items()}
    if nested(calibrations):
        probabilities["m_plus"] = np.minimum(probabilities["m_plus"], probabilities["c_plus"])
    parts = []
    for name, calibration in calibrations.items():
        known = ~np.isnan(flux) & SCENARIOS[name].includes(flux)
        parts.append(
            samples.assign(
                scenario=name,
                label=pd.arrays.IntegerArray(SCENARIOS[name].labels(flux), ~known),
                score=scores,
                probability=probabilities[name],
                forecast=pd.arrays.IntegerArray((scores >= calibration.threshold).astype(int), np.isnan(scores)),
            )
        )
    return pd.concat(parts, ignore_index=True)
