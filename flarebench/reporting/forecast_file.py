"""Scoring anyone's CSV of forecasts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_prep.plumbing import tables
from data_prep.plumbing.errors import InputError, choose
from data_prep.plumbing.tables import Table, column_key
from flarebench.runs.spec import caveats
from flarebench.verification.bootstrap import MIN_REGIONS, RegionBootstrap
from flarebench.verification.forecasts import (
    WITH_INTERVALS,
    Forecasts,
    estimate,
    interval_columns,
    with_interval,
)

YES_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass
class Choices:
    """Which columns and rows to score. None means: as the file suggests."""

    score: str | None = None
    label: str = "label"
    group: str | None = None
    threshold: float | None = None
    climatology: float | None = None
    split: str | None = None
    scenario: str | None = None


def score_file(path: Path, choices: Choices) -> dict[str, dict[str, Any]]:
    """Scores by scenario, under the key "" if the file names none. Splits and scenarios are never pooled."""
    if choices.threshold is not None and not np.isfinite(choices.threshold):
        raise InputError("--threshold must be a finite number.")
    if choices.climatology is not None and not 0 < choices.climatology < 1:
        raise InputError("--climatology is an event rate. Give a number between 0 and 1.")
    if path.stat().st_size > tables.MAX_BYTES:
        raise InputError(f"{path} is over the limit of {tables.MAX_BYTES // 2**20} MB. Split it.")
    table = tables.read_table(path.read_bytes(), str(path), list(filter(None, [choices.label, choices.score])))
    notes = []
    if choices.split or "split" in table:
        names = table.text("split").str.lower()
        split = choose(
            "--split",
            choices.split or ("test" if names.nunique() > 1 else names.iloc[0]),
            names.unique().tolist(),
        )
        table = _rows(table, names == split)
        notes.append(f"Scored the rows of split {split}.")
    if not (choices.scenario or "scenario" in table):
        return {"": _score(table, choices, notes)}
    names = table.text("scenario").str.lower()
    wanted = [choose("--scenario", choices.scenario, names.unique().tolist())] if choices.scenario else names.unique()
    return {name: _score(_rows(table, names == name), choices, list(notes)) for name in wanted}


def _rows(table: Table, keep: pd.Series) -> Table:
    return replace(table, cells=table.cells[keep])


def _yes_no(table: Table, column: str) -> np.ndarray:
    digits = table.text(column).str.lower().replace(YES_NO).str.replace(r"[.,]0+$", "", regex=True)
    table.refuse(~digits.isin(["0", "1"]), column, "is not 0 or 1. Write 1 for an event and 0 for none.")
    return (digits == "1").to_numpy(int)


def _score(table: Table, choices: Choices, notes: list[str]) -> dict[str, Any]:
    if "status" in table and "frames" in table:  # from predict, which leaves these cells empty on purpose
        complete = (table.text("status") == "ok") & (table.cells[column_key(choices.label)] != "")
        if not complete.any():
            raise InputError(f"{table.name} has no row with both a label and a forecast. Predict on labelled samples.")
        if not complete.all():
            notes.append(
                f"Left out {(~complete).sum()} rows without a forecast, or of a class that the scenario omits."
            )
        table = _rows(table, complete)
    if "id" in table:
        table.refuse(table.text("id").duplicated(), "id", "occurs twice. Score one model's forecasts at a time.")
    if "trained_on" in table and (seen := _yes_no(table, "trained_on").sum()):
        notes.append(f"{seen} rows are of regions that the model trained on, so these are not test scores.")
    synthetic = "synthetic" in table and bool(_yes_no(table, "synthetic").any())
    notes += caveats(synthetic, set(table.text("protocol")) if "protocol" in table else ())

    forecasts, threshold = _forecasts(table, choices, notes)
    result: dict[str, Any] = forecasts.scores() | {
        "threshold": threshold,
        "climatology": forecasts.climatology,
    }
    if forecasts.label.min() == forecasts.label.max():
        notes.append("All labels are the same, so TSS and Gini are undefined.")
    group = choices.group or next((name for name in ("region", "group") if name in table), None)
    if group is None:
        notes.append("No intervals: name a column of independent groups, such as active regions, with --group.")
    else:
        bootstrap = RegionBootstrap(forecasts.label, table.text(group))
        result |= {"regions": bootstrap.regions, "positive_regions": bootstrap.positive_regions}
        for name in WITH_INTERVALS[: 2 if forecasts.probability is None else None]:
            result |= interval_columns(bootstrap, name, estimate(bootstrap, name, [[forecasts]])[0])
        if not bootstrap.supported:
            notes.append(f"No intervals: they take {MIN_REGIONS} values of {group} with each label.")
    return result | {"notes": notes}


def _forecasts(table: Table, choices: Choices, notes: list[str]) -> tuple[Forecasts, float | None]:
    column = choices.score or ("probability" if "probability" in table and "score" not in table else "score")
    if column not in table:
        raise InputError(f"{table.name} has no column named score. Choose one with --score: {', '.join(table.cells)}.")
    labels, scores = _yes_no(table, choices.label), table.numbers(column).to_numpy()
    ours = column_key(column) in ("score", "probability")  # then its neighbours describe the same model
    probabilities = scores if scores.min() >= 0 and scores.max() <= 1 else None
    threshold = choices.threshold
    if threshold is None and not (ours and "forecast" in table):
        threshold = 0.0 if probabilities is None else 0.5
        notes.append(f"Took {column} >= {threshold} as an alarm; --threshold changes that.")
    alarms = _yes_no(table, "forecast") if threshold is None else scores >= threshold
    if ours and "probability" in table:
        given = table.numbers("probability")
        table.refuse(~given.between(0, 1), "probability", "is not between 0 and 1. Give fractions, not percentages.")
        probabilities = given.to_numpy()
    if probabilities is not None and choices.climatology is None:
        notes.append("Brier skill is against these rows' own event rate; --climatology changes that.")
    return Forecasts(labels, scores, alarms, probabilities, choices.climatology or float(labels.mean())), threshold


def describe(scenario: str, result: dict[str, Any]) -> str:
    lines = [scenario] * bool(scenario)
    for name, value in result.items():
        if f"{name}_low" in result:
            lines.append(f"{name:18} {with_interval(value, result[f'{name}_low'], result[f'{name}_high'], 3)}")
        elif isinstance(value, int | float) and not name.endswith(("_low", "_high")):
            lines.append(
                f"{name:18} {'undefined' if np.isnan(value) else f'{value:.3f}' if isinstance(value, float) else value}"
            )
    return "\n".join(lines + result["notes"])
