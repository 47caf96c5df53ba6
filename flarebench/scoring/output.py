"""A file's scores as text and as JSON."""

import math
from typing import Any

import pandas as pd

from data_prep.plumbing import terminal
from data_prep.plumbing.tables import column_key
from flarebench.runs.result import to_json
from flarebench.scoring.forecast_file import Part
from flarebench.scoring.rows import describe_left_out
from flarebench.verification.forecasts import with_interval

SIDE_BY_SIDE = ("samples", "gini", "tss", "brier_skill")


def as_json(parts: list[Part], by: str | None) -> str:
    """Keyed by model if there are several, then by scenario if there are several, then by the values of `by`."""
    levels = [
        column
        for column in parts[0].names
        if column == column_key(by or "") or len({part.names[column] for part in parts}) > 1
    ]
    tree: dict[str, Any] = {}
    for part in parts:
        branch = tree
        for column in levels:
            branch = branch.setdefault(part.names[column], {})
        branch |= part.result
    return to_json(tree)


def as_text(parts: list[Part]) -> str:
    """Several parts end with the notes that they share, and their main scores side by side."""
    if len(parts) == 1:
        return _describe(parts[0], []) + "\n"
    shared = [note for note in parts[0].result["notes"] if all(note in part.result["notes"] for part in parts)]
    rows = [part.names | {name: _shown(name, part.result[name]) for name in SIDE_BY_SIDE} for part in parts]
    blocks = [_describe(part, shared) for part in parts]
    return (
        "\n\n".join(filter(None, [*blocks, terminal.wrapped(shared), terminal.table_text(pd.DataFrame(rows))])) + "\n"
    )


def _describe(part: Part, shared_notes: list[str]) -> str:
    result = part.result
    fields = list(part.names.items())
    for name, value in result.items():
        if f"{name}_low" in result:
            fields.append((name, with_interval(value, result[f"{name}_low"], result[f"{name}_high"], 3)))
        elif isinstance(value, int | float | str) and not name.endswith(("_low", "_high")):
            fields.append((name, _shown(name, value)))
    fields.append(("left_out", describe_left_out(result["left_out"]) or "0"))
    notes = [note for note in result["notes"] if note not in shared_notes]
    return terminal.wrapped([f"{name:18} {text}" for name, text in fields] + notes)


def _shown(name: str, value: float | str) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "undefined"
    return f"{value:g}" if name == "threshold" else f"{value:z.3f}"
