"""Forecasts in words, for the terminal and the page."""

from datetime import timedelta

import pandas as pd

from data_prep.noaa.events import class_name
from data_prep.positions import Position
from data_prep.samples import NO_FLARE
from data_prep.sun.regions import DISK
from flarebench.outlook.issuing import Outlook

LETTERS = {"c_plus": "C", "m_plus": "M", "x_plus": "X"}


def percent(probability: float) -> str:
    """Never a certainty."""
    if not 0.01 <= probability <= 0.99:
        return "<1%" if probability < 0.5 else ">99%"
    return f"{probability:.0%}"


def span(duration: timedelta) -> str:
    minutes = duration / timedelta(minutes=1)
    return f"{minutes:.0f} min" if minutes < 100 else f"{minutes / 60:.0f} h"


def place(row: pd.Series) -> str:
    return "" if row.region == DISK else str(Position(row.longitude, row.latitude, row.time))


def outcome(row: pd.Series) -> str:
    """The window's strongest flare, or nothing while that is unknown."""
    if row.unlabelled:
        return ""
    return class_name(row.published_flux) if row.published_flux > NO_FLARE else "no flare"


def summary(outlook: Outlook) -> str:
    """The last time's forecasts, as a table."""
    rows = [row for table in outlook.latest() for _, row in table.iterrows()]
    table = pd.DataFrame({"region": [row.region for row in rows], "position": map(place, rows)})
    for name in outlook.model.scenarios:
        table[f"{LETTERS[name]}+"] = [percent(row[name]) for row in rows]
    table["rests on"] = [row.basis for row in rows]
    if any(map(outcome, rows)):
        table["outcome"] = list(map(outcome, rows))
    days = pd.concat([outlook.disk.time, outlook.regions.time]).nunique()
    heading = f"Chance of a flare in the 24 hours from {rows[0].time:%Y-%m-%d %H:%M} UTC"
    if days > 1:
        heading += f", the last of {days} days"
    return f"{heading}\n{table.to_string(index=False)}"
