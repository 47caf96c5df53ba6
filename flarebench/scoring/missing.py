"""Cells that hold no value."""

import math
from collections.abc import Sequence

import pandas as pd

from flarebench.scoring.choices import as_number

ALWAYS = ("", "na", "n/a", "#n/a", "nan", "null")


def is_missing(cells: pd.Series, markers: Sequence[str]) -> pd.Series:
    """Markers match in any letter case, and as numbers: -999 matches -999.0 and -999%."""
    missing = cells.str.lower().isin([*ALWAYS, *map(str.lower, markers)])
    numbers = [number for number in map(_number, markers) if not math.isnan(number)]
    if numbers:
        missing |= cells.map(_number).isin(numbers)
    return missing


def _number(text: str) -> float:
    return as_number(text.removesuffix("%"))
