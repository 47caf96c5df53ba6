"""Peak X-ray fluxes, written in W/m² or as GOES classes such as M1.2."""

import math
import re

import pandas as pd

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.tables import Table
from data_prep.samples import MAX_FLUX, goes_flux
from flarebench.scoring.choices import as_number

GOES_CLASS = re.compile(r"([abcmx]) ?(\d+(?:[.,]\d+)?)?")
NO_FLARE = ("none", "no flare", "quiet")


def class_flux(text: str) -> float:
    """The flux at which a class begins, or NaN if `text` isn't one."""
    if text.lower() in NO_FLARE:
        return 0.0
    found = GOES_CLASS.fullmatch(text.lower())
    if not found:
        return math.nan
    return goes_flux(found[1], (found[2] or "1").replace(",", "."))


def flux_level(flag: str, text: str) -> float:
    level = class_flux(text) if text[:1].isalpha() else as_number(text)
    if not 0 < level <= MAX_FLUX:
        raise InputError(f"{flag} {text} is not a flare's flux. Give a class such as M1.0, or W/m² such as 1e-5.")
    return level


def read_fluxes(table: Table, column: str, advice: str) -> pd.Series:
    fluxes = table.text(column).map(class_flux).astype(float)
    numbers = table.rows(fluxes.isna()).numbers(column, advice=f"Write a flux or a class such as M1.2. {advice}")
    fluxes = fluxes.fillna(numbers)
    table.refuse(~fluxes.between(0, MAX_FLUX), column, f"is not a flare's flux in W/m². {advice}")
    return fluxes


def reaches(table: Table, column: str, fluxes: pd.Series, level: float) -> pd.Series:
    """Whether each flux is at least `level`. A bare M may lie on either side of M5."""
    letters = table.raw(column).str.lower()
    ends = letters.map({"a": 1e-7, "b": 1e-6, "c": 1e-5, "m": 1e-4, "x": math.inf}).astype(float)
    undecided = (fluxes < level) & (level < ends)
    table.refuse(undecided, column, f"may be above or below {level:g} W/m². Write the whole class, such as M1.2.")
    return fluxes >= level
