"""From a CSV of forecasts to the scores of each model and scenario in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from data_prep.plumbing import tables
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.tables import Table
from flarebench.runs.spec import caveats
from flarebench.scoring import rows as selection
from flarebench.scoring.choices import Choices
from flarebench.scoring.columns import forecast_column, group_column
from flarebench.scoring.kinds import Reading, choose_reading, read_forecasts
from flarebench.scoring.labels import read_labels, read_yes_no
from flarebench.verification.bootstrap import MIN_REGIONS, RegionBootstrap
from flarebench.verification.forecasts import Forecasts, intervals


@dataclass(frozen=True)
class Part:
    """The result for rows that are scored together, and their model, scenario and value of --by."""

    names: dict[str, str]
    result: dict[str, Any]


def score_file(path: Path, choices: Choices) -> list[Part]:
    table = read_file(path, [choices.label], "Name the column of outcomes with --label.")
    if choices.scenario:
        table = selection.only_scenario(table, choices.scenario)
    reading = choose_reading(table, forecast_column(table, choices), choices)
    labels, label_notes = read_labels(table, choices, reading.threshold if reading.kind == "flux" else None)
    split = selection.chosen_split(table, choices)
    reasons = selection.reasons_left_out(table, reading.column, split, labels, choices)
    scored = table.rows(reasons == "")
    if scored.cells.empty:
        left_out = selection.describe_left_out(selection.count_left_out(reasons))
        raise InputError(
            f"{path} has no row to score: {left_out}. Forecast labelled samples that the model hasn't seen."
        )
    names = selection.part_names(table, choices.by)
    selection.refuse_duplicates(scored, names)

    rows = read_forecasts(scored, reading, choices)
    rows["label"] = labels
    if group := group_column(table, choices):
        rows["group"] = scored.text(group)
    notes = [_reading_note(reading), *label_notes, *_caveats(scored)]
    if split is not None:
        notes.append(f"Scored the rows of split {split}.")

    parts = []
    for key, own in reasons.groupby([names[column] for column in names] or [np.zeros(len(names))], sort=False):
        result = _score(rows.loc[own.index[own == ""]], reading, choices)
        result["left_out"] = selection.count_left_out(own)
        result["notes"] = notes + result.pop("notes")
        parts.append(Part(dict(zip(names, key, strict=False)), result))
    return parts


def read_file(path: Path, required: list[str], advice: str) -> Table:
    if path.stat().st_size > tables.MAX_BYTES:
        raise InputError(f"{path} is over the limit of {tables.MAX_BYTES // 2**20} MB. Split it.")
    return tables.read_table(path.read_bytes(), str(path), required, advice)


def _reading_note(reading: Reading) -> str:
    unit = {"percent": "%", "flux": " W/m²"}.get(reading.kind, "")
    alarm = "forecast is 1" if reading.threshold is None else f"{reading.column} >= {reading.threshold:g}{unit}"
    return f"Read the column {reading.column} as kind {reading.kind}, with an alarm where {alarm}."


def _caveats(table: Table) -> list[str]:
    synthetic = "synthetic" in table and bool(read_yes_no(table, "synthetic").any())
    notes = caveats(synthetic, set(table.raw("protocol")) if "protocol" in table else ())
    if "status" in table and table.raw("status").str.startswith("partial").any():
        notes.append("Some forecasts are from samples that lack frames; --by status scores them apart.")
    return notes


def _score(rows: pd.DataFrame, reading: Reading, choices: Choices) -> dict[str, Any]:
    if rows.empty:
        return {"samples": 0, "notes": []}
    by_score = "score" in rows and _is_one_model(rows)
    ranking = "score" if by_score else "value"
    rows = rows.sort_values(["label", ranking])  # once, where Gini would sort for each batch of resamples
    forecasts = Forecasts(
        label=rows.label.to_numpy(int),
        score=rows[ranking].to_numpy(),
        forecast=rows.alarm.to_numpy(),
        probability=rows.probability.to_numpy() if "probability" in rows else None,
        climatology=choices.climatology or float(rows.label.mean()),
    )
    result: dict[str, Any] = forecasts.scores() | {"threshold": reading.threshold, "climatology": forecasts.climatology}
    notes = []
    if rows.label.nunique() == 1:
        notes.append("All labels are the same, so TSS and Gini are undefined.")
    if "probability" in rows and choices.climatology is None:
        notes.append("Brier skill is against these rows' own event rate; --climatology changes that.")
    if "group" in rows:
        bootstrap = RegionBootstrap(forecasts.label, rows.group)
        result |= {"regions": bootstrap.regions, "positive_regions": bootstrap.positive_regions}
        result |= intervals(bootstrap, forecasts)
        if not bootstrap.supported:
            notes.append(f"No intervals: they take {MIN_REGIONS} groups with each label.")
    else:
        notes.append("No intervals: name a column of independent groups, such as active regions, with --group.")
    ranked_by = "score" if by_score else reading.column
    return result | {"column": reading.column, "kind": reading.kind, "ranked_by": ranked_by, "notes": notes}


def _is_one_model(rows: pd.DataFrame) -> bool:
    """Whether probability rises with score. Then the score ranks alike, but never saturates. Folds share no scale."""
    return rows.sort_values(["score", "value"], ascending=[True, False]).value.is_monotonic_increasing
