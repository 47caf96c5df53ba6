"""A table as people read it and as data."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from flarebench.data.scenarios import parse_scenario
from flarebench.reporting.names import Name
from flarebench.reporting.overall import MEAN
from flarebench.verification.forecasts import Interval

EMPTY = "–"
Row = Mapping[str, object]


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    shown: pd.DataFrame | None  # text, for the page and LaTeX
    data: pd.DataFrame | None  # for the CSV
    sections: str = "scenario"  # the column, if it has it, that the page filters by and LaTeX makes headings of
    number: int | None = None  # in the study
    printed: bool = True  # whether it suits a paper


def shown(rows: Iterable[Row]) -> pd.DataFrame:
    """As text, less the columns that are empty."""
    table = pd.DataFrame([{column: cell(value) for column, value in row.items()} for row in rows]).fillna(EMPTY)
    return table.loc[:, (table != EMPTY).any()]


def cell(value: object) -> str:
    if isinstance(value, Interval):
        return cell(value.value) if math.isnan(value.low) else str(value)
    if isinstance(value, float):
        return EMPTY if math.isnan(value) else f"{value:z.2f}"
    return str(value)


def title(scenario: str) -> str:
    return "mean over scenarios" if scenario == MEAN else parse_scenario(scenario).title


def who(scenario: str, name: Name) -> dict[str, object]:
    """The first columns of a table that is shown."""
    return {"scenario": title(scenario), "model": name.label}


def keys(scenario: str, name: Name) -> dict[str, object]:
    """The first columns of a CSV."""
    return {"scenario": scenario, "channel": name.channel, "model": name.model, "name": name.label}


def bounds(name: str, interval: Interval) -> dict[str, object]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}
