"""From one score per sample to a probability and a forecast in each scenario that a model answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from flarebench.data.scenarios import parse_scenario
from flarebench.verification.calibration import Calibration, calibrate
from flarebench.verification.skill import best_tss

Calibrations = dict[str, Calibration]


def labelled(name: str, peak_flux: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The labels and scores of the samples that a scenario includes."""
    scenario = parse_scenario(name)
    used = scenario.includes(peak_flux)
    return scenario.labels(peak_flux)[used], np.asarray(scores)[used]


def event_rates(peak_flux: ArrayLike, scenarios: tuple[str, ...]) -> dict[str, float]:
    return {name: float(labelled(name, peak_flux, peak_flux)[0].mean()) for name in scenarios}


def calibrate_scenarios(peak_flux: ArrayLike, scores: ArrayLike, rates: dict[str, float]) -> Calibrations:
    """Fit on held-out scores. Probabilities assume `rates`."""
    fitted = {name: calibrate(*labelled(name, peak_flux, scores), rate) for name, rate in rates.items()}
    if nested(fitted):  # an M alarm implies a C alarm
        stricter = max(fitted["m_plus"].threshold, fitted["c_plus"].threshold)
        fitted["m_plus"] = replace(fitted["m_plus"], threshold=stricter)
    return fitted


def nested(calibrations: Calibrations) -> bool:
    """Whether P(≥M) has a P(≥C) that it must not exceed."""
    return "m_plus" in calibrations and "c_plus" in calibrations


def with_best_thresholds(calibrations: Calibrations, peak_flux: ArrayLike, scores: ArrayLike) -> Calibrations:
    """The thresholds of highest TSS on these very samples, as `protocol=test_selected` takes them."""
    return {
        name: replace(calibration, threshold=best_tss(*labelled(name, peak_flux, scores))[1])
        for name, calibration in calibrations.items()
    }


def probabilities(scores: ArrayLike, calibrations: Calibrations) -> dict[str, np.ndarray]:
    found = {name: calibration.probability(scores) for name, calibration in calibrations.items()}
    if nested(calibrations):
        found["m_plus"] = np.minimum(found["m_plus"], found["c_plus"])
    return found


def decide(samples: pd.DataFrame, scores: ArrayLike, calibrations: Calibrations) -> pd.DataFrame:
    """A row per sample and scenario. `label` is empty without a flux, or for a flux that the scenario omits."""
    scores, flux = np.asarray(scores, dtype=float), samples.peak_flux.to_numpy(float)
    parts = []
    for name, probability in probabilities(scores, calibrations).items():
        scenario, alarm = parse_scenario(name), scores >= calibrations[name].threshold
        parts.append(
            samples.assign(
                scenario=name,
                label=pd.arrays.IntegerArray(scenario.labels(flux), ~scenario.includes(flux)),
                score=scores,
                probability=probability,
                forecast=pd.arrays.IntegerArray(alarm.astype(int), np.isnan(scores)),
            )
        )
    return pd.concat(parts, ignore_index=True)
