"""Forecasts that need no images."""

import pandas as pd

from flarebench.data.splits import WINDOW


def persistence(samples: pd.DataFrame) -> pd.Series:
    """By id, the peak flux of the region's latest window that had closed by forecast time, if there is one."""
    now = samples.sort_values(["end", "id"])[["id", "region", "end", "peak_flux"]]
    closed = now.assign(end=(now.end + WINDOW).astype(now.end.dtype)).drop(columns="id")
    return (
        pd.merge_asof(now.drop(columns="peak_flux"), closed, on="end", by="region").set_index("id").peak_flux.dropna()
    )
