"""The forecast from NOAA's reports alone. It is fitted on every listed region, so it has the Sun's own event rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from flarebench.outlook.classes import SCALES, SCENARIOS, events_on_scale, has_class_below, scale_at
from flarebench.outlook.logistic import Scaler, fit_logistic, log_odds
from flarebench.outlook.windows import DISK_FEATURES, REGION_FEATURES, Windows

PENALTY = 40


@dataclass
class ReportsModel:
    """Each array is scales × scenarios, and then weights."""

    region_scaler: Scaler
    region_weights: np.ndarray  # for a class, given the one below it
    disk_scaler: Scaler
    disk_weights: np.ndarray  # for a class anywhere, given that no listed region has it
    event_rates: np.ndarray  # of listed regions

    @classmethod
    def fit(cls, windows: Windows) -> Self:
        regions = windows.regions.dropna(subset=[*REGION_FEATURES, "peak_flux"])
        disk = windows.disk.dropna(subset=[*DISK_FEATURES, "peak_flux"])
        region_scaler, disk_scaler = Scaler.fit(regions[REGION_FEATURES]), Scaler.fit(disk[DISK_FEATURES])
        strongest_listed = windows.regions.groupby("time").peak_flux.max().reindex(disk.time, fill_value=0)
        region_weights, disk_weights, event_rates = [], [], []
        for scale in SCALES:
            events = events_on_scale(regions.peak_flux, scale)
            region_weights.append(_fit_each_class(region_scaler(regions), events, has_class_below(events)))
            event_rates.append(events.mean(axis=0))
            none_listed = ~events_on_scale(strongest_listed, scale)
            disk_weights.append(_fit_each_class(disk_scaler(disk), events_on_scale(disk.peak_flux, scale), none_listed))
        return cls(region_scaler, np.array(region_weights), disk_scaler, np.array(disk_weights), np.array(event_rates))

    def regions(self, rows: pd.DataFrame) -> np.ndarray:
        """Rows × scenarios."""
        return _on_each_scale(self.region_scaler, self.region_weights, rows).cumprod(axis=2).mean(axis=0)

    def disk(self, rows: pd.DataFrame, regions: pd.DataFrame) -> np.ndarray:
        """The disk is quiet if each of `regions`, with its probabilities, and all the rest of the Sun is."""
        elsewhere = _on_each_scale(self.disk_scaler, self.disk_weights, rows).mean(axis=0)
        elsewhere = np.minimum.accumulate(elsewhere, axis=1)  # no class is likelier than the one below
        return 1 - (1 - elsewhere) * all_quiet(regions, rows.time)


def all_quiet(regions: pd.DataFrame, times: pd.Series) -> np.ndarray:
    """Times × scenarios: the chance that no listed region flares, if they flare independently."""
    return (1 - regions[SCENARIOS]).groupby(regions.time).prod().reindex(times, fill_value=1).to_numpy()


def _fit_each_class(features: np.ndarray, events: np.ndarray, used: np.ndarray) -> np.ndarray:
    return np.array([fit_logistic(features[rows], events[rows, k], PENALTY) for k, rows in enumerate(used.T)])


def _on_each_scale(scaler: Scaler, weights: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Draws × rows × scenarios."""
    features = scaler.draws(rows)
    old, new = (log_odds(features, of_scale) for of_scale in weights)
    return expit(np.where(scale_at(rows.time)[:, None], new, old))
