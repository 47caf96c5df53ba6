"""Which rows of a file are scored together, and which are left out."""

import pandas as pd

from data_prep.plumbing.errors import InputError, choose, some
from data_prep.plumbing.tables import Table, column_key
from flarebench.scoring.choices import Choices
from flarebench.scoring.columns import date_columns, is_from_predict
from flarebench.scoring.labels import read_yes_no
from flarebench.scoring.missing import is_missing

MAX_PARTS = 10_000
# A row is counted under the first that applies.
REASONS = {
    "other_split": "of another split",
    "not_held_out": "of regions that the model trained, selected or calibrated on",
    "no_forecast": "without a forecast",
    "no_label": "without a label, or of the class that the scenario omits",
}


def only_scenario(table: Table, scenario: str) -> Table:
    names = table.text("scenario").str.lower()
    return table.rows(names == choose("--scenario", scenario, names.unique().tolist()))


def part_names(table: Table, by: str | None) -> pd.DataFrame:
    """A column for each of model, scenario and `by` that the file has. Rows that differ in one are never pooled."""
    names = pd.DataFrame(index=table.cells.index)
    if "model" in table:
        names["model"] = table.text("model")
    if "scenario" in table:
        names["scenario"] = table.text("scenario").str.lower()
    if by and column_key(by) not in names:
        names[column_key(by)] = table.raw(by).replace("", "(empty)")
    if not names.empty and len(names.drop_duplicates()) > MAX_PARTS:
        raise InputError(f"{table.name} has over {MAX_PARTS:,} values of {', '.join(names)}. Use coarser ones.")
    return names


def chosen_split(table: Table, choices: Choices) -> str | None:
    """None takes every split. A cv model's held-out regions lie in both of the dataset's, so predict's are all kept."""
    if choices.split:
        return choose("--split", choices.split, table.raw("split").str.lower().unique().tolist())
    if "split" not in table or is_from_predict(table) or column_key(choices.by or "") == "split":
        return None
    splits = table.text("split").str.lower().unique().tolist()
    if len(splits) == 1:
        return splits[0]
    if "test" not in splits:
        raise InputError(f"{table.name} has no split named test. Give --split. Choose from: {some(splits)}.")
    return "test"


def reasons_left_out(table: Table, column: str, split: str | None, labels: pd.Series, choices: Choices) -> pd.Series:
    """Each row's key of `REASONS`, or "" if it is scored."""
    applies = {}
    if split is not None:
        applies["other_split"] = table.raw("split").str.lower() != split
    if "held_out" in table:
        applies["not_held_out"] = ~read_yes_no(table, "held_out")
    elif "trained_on" in table and read_yes_no(table, "trained_on").any():
        raise InputError(
            f"{table.name} has rows that the model trained on, and is from an earlier flarebench, "
            "which didn't mark all such rows. Run flarebench.predict again."
        )
    applies["no_forecast"] = is_missing(table.raw(column), choices.missing)
    applies["no_label"] = labels.isna()
    reasons = pd.Series("", table.cells.index, dtype=object)
    for reason, which in reversed(applies.items()):
        reasons[which] = reason
    return reasons


def count_left_out(reasons: pd.Series) -> dict[str, int]:
    counts = reasons.value_counts()
    return {reason: int(counts.get(reason, 0)) for reason in REASONS}


def describe_left_out(counts: dict[str, int]) -> str:
    return "; ".join(f"{count} {REASONS[reason]}" for reason, count in counts.items() if count)


def refuse_duplicates(table: Table, names: pd.DataFrame) -> None:
    """A sample is known by its id, or else by its region and dates."""
    dates = date_columns(table)
    if "id" in table:
        column = "id"
    elif "region" in table and dates:
        column = "region"
    else:
        return
    keys = pd.concat([table.cells[[column, *dates]], names.loc[table.cells.index]], axis=1, ignore_index=True)
    when = f" with the same {' and '.join(dates)}" if dates else ""
    advice = "Keep one of the rows, or give --by the column that tells them apart."
    table.refuse(keys.duplicated(), column, f"occurs twice{when}. {advice}")
