"""Which column of a file holds what."""

import re

from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.tables import Table, column_key
from flarebench.scoring.choices import Choices

GROUPS = ("region", "group")
NEVER_FORECASTS = ("", "unnamed:_0", "id", "label", "peak_flux", "model", "split", "scenario", *GROUPS)
NUMBER_OR_CLASS = re.compile(r"[ABCMXabcmx]($| ?\d)|[-+−]?[.,]?\d")
DATE = re.compile(r"(?!lead)(.*_)?(date|time|datetime|timestamp)(_obs|_\(?utc?\)?)?|day|start|end")


def is_ours(table: Table) -> bool:
    """Whether it has the three forms of a forecast that runs and `predict` write."""
    return all(column in table for column in ("score", "probability", "forecast"))


def is_from_predict(table: Table) -> bool:
    return "held_out" in table or "trained_on" in table


def date_columns(table: Table) -> list[str]:
    return [column for column in table.cells if DATE.fullmatch(column)]


def group_column(table: Table, choices: Choices) -> str | None:
    return choices.group or next((column for column in GROUPS if column in table), None)


def forecast_column(table: Table, choices: Choices) -> str:
    """The one that --score names, else the one with the usual name, else the only one that can be meant."""
    named = [column_key(column) for column in (choices.label, choices.group, choices.by) if column]
    taken = {*NEVER_FORECASTS, *named, *date_columns(table)}
    free = [column for column in table.cells if column not in taken]
    if choices.score:
        if choices.score not in table:
            raise InputError(f"{table.name} has no column {choices.score}. Give --score one of: {some(free, 20)}.")
        return column_key(choices.score)
    usual = {"score": "score", "flux": "flux_estimate"}.get(choices.kind or "", "probability")
    for column in (usual, "score"):
        if column in free:
            return column
    candidates = [column for column in free if table.raw(column).str.match(NUMBER_OR_CLASS).any()] or free
    if len(candidates) != 1:
        raise InputError(
            f"{table.name}: name the column of forecasts with --score. It has: {some(table.cells.columns, 20)}."
        )
    return candidates[0]
