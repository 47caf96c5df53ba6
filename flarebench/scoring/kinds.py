"""The forecasts of a file, read as the kind of number that they are. Nothing is guessed from their range."""

import math
import re
from dataclasses import dataclass

import pandas as pd

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.tables import Table
from data_prep.samples import MAX_FLUX
from flarebench.scoring.choices import Choices, as_number
from flarebench.scoring.columns import is_ours
from flarebench.scoring.fluxes import flux_level, reaches, read_fluxes
from flarebench.scoring.labels import read_yes_no

CERTAIN = {"probability": 1, "percent": 100}
OUR_KINDS = {"score": "score", "probability": "probability", "flux_estimate": "flux"}
SAYS_PERCENT = re.compile("%|percent|pct")
ADVICE = "If it marks no forecast, give it to --missing=VALUE. Else say --kind probability, percent, score or flux."


@dataclass(frozen=True)
class Reading:
    """How a file's forecasts are read. Without a threshold, the alarms are those of its `forecast` column."""

    column: str
    kind: str
    threshold: float | None


def choose_reading(table: Table, column: str, choices: Choices) -> Reading:
    kind = _stated_kind(table, column, choices) or "probability"
    if choices.threshold is not None:
        return Reading(column, kind, _parse_threshold(choices.threshold, kind))
    if column in ("score", "probability") and "forecast" in table:
        return Reading(column, kind, None)
    if kind in CERTAIN:
        return Reading(column, kind, CERTAIN[kind] / 2)
    if kind == "flux" and choices.event:
        return Reading(column, kind, flux_level("--event", choices.event))
    example = "1e-5 or M1.0" if kind == "flux" else "0 for logits"
    raise InputError(f"A {kind} has no usual alarm level. Give --threshold, such as {example}.")


def read_forecasts(table: Table, reading: Reading, choices: Choices) -> pd.DataFrame:
    """Each row's `value` and `alarm`, and its `probability` if it has one."""
    column, kind, threshold = reading.column, reading.kind, reading.threshold
    values = _read_values(table, column, kind)
    _refuse_doubtful_units(table, reading, values, choices)
    rows = pd.DataFrame({"value": values})
    if threshold is None:
        rows["alarm"] = read_yes_no(table, "forecast")
    elif kind == "flux":
        rows["alarm"] = reaches(table, column, values, threshold)
    else:
        rows["alarm"] = values >= threshold
    if kind in CERTAIN:
        rows["probability"] = values / CERTAIN[kind]
    elif is_ours(table) and column == "score":
        rows["probability"] = _read_values(table, "probability", "probability")
    if is_ours(table) and column == "probability" and choices.score is None:
        rows["score"] = table.numbers("score")
    return rows


def _stated_kind(table: Table, column: str, choices: Choices) -> str | None:
    return choices.kind or (OUR_KINDS.get(column) if is_ours(table) else None)


def _parse_threshold(text: str, kind: str) -> float:
    if kind == "flux":
        return flux_level("--threshold", text)
    threshold = as_number(text.removesuffix("%") if kind == "percent" else text)
    if kind in CERTAIN and not 0 <= threshold <= CERTAIN[kind]:
        raise InputError(f"--threshold {text} is not a {kind} from 0 to {CERTAIN[kind]}. Correct it, or give --kind.")
    if not math.isfinite(threshold):
        raise InputError("--threshold must be a finite number.")
    return threshold


def _read_values(table: Table, column: str, kind: str) -> pd.Series:
    if kind == "flux":
        return read_fluxes(table, column, ADVICE)
    values = table.numbers(column, unit="%" if kind == "percent" else "", advice=ADVICE)
    if kind in CERTAIN:
        negative = "is negative. If it marks no forecast, give it to --missing=VALUE. For logits, give --kind score."
        table.refuse(values < 0, column, negative)
        too_high = f"is not a {kind} between 0 and {CERTAIN[kind]}. "
        hint = "For percentages, give --kind percent; for other numbers, --kind score." if kind != "percent" else ADVICE
        table.refuse(values > CERTAIN[kind], column, too_high + hint)
    return values


def _refuse_doubtful_units(table: Table, reading: Reading, values: pd.Series, choices: Choices) -> None:
    """Numbers that are in range, but more likely in other units."""
    where = f"{table.name}: {reading.column}"
    if _stated_kind(table, reading.column, choices) is None:
        if SAYS_PERCENT.search(reading.column):
            raise InputError(f"{where} is named like percentages. Give --kind percent, or --kind probability.")
        if reading.column != "probability" and 0 < values.max() < MAX_FLUX:
            raise InputError(f"{where} stays below {MAX_FLUX}, as fluxes do. Give --kind flux, or --kind probability.")
    typed = choices.threshold or ""
    if reading.kind == "percent" and 0 < as_number(typed) < 1 and values.max() > 1:
        raise InputError(
            f"--threshold is in percent here. Write {as_number(typed) * 100:g}, or {typed}% if you mean that."
        )
