"""The three questions, with classes as NOAA publishes them at each date."""

import numpy as np
import pandas as pd

from data_prep.noaa.events import GOES_16_SINCE, dataset_flux

PUBLISHED_FLUX = {"c_plus": 1e-6, "m_plus": 1e-5, "x_plus": 1e-4}  # W/m²
SCENARIOS = list(PUBLISHED_FLUX)
SCALES = ("G15", "G16")  # the last satellite of the old scale, and the first of the new


def scale_at(times: pd.Series) -> np.ndarray:
    """Index into `SCALES`."""
    return (times >= GOES_16_SINCE).to_numpy(int)


def labels(rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each scenario: 1 or 0 as NOAA published it, and NaN if the outcome is unknown."""
    flux = rows.published_flux
    return pd.DataFrame({name: (flux >= least).astype(float) for name, least in PUBLISHED_FLUX.items()}).where(
        flux.notna()
    )


def events_on_scale(peak_flux: pd.Series, scale: str) -> np.ndarray:
    """Rows × scenarios: whether that satellite would have given the flare that class or a stronger one."""
    return peak_flux.to_numpy()[:, None] >= [dataset_flux(least, scale) for least in PUBLISHED_FLUX.values()]


def has_class_below(events: np.ndarray) -> np.ndarray:
    """Rows × scenarios. Predicting each class only among these rows keeps the probabilities in order."""
    return np.insert(events[:, :-1], 0, True, axis=1)
