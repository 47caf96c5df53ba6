"""What happened: labels as yes or no, or as the flux or class of the largest flare."""

import pandas as pd

from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.tables import Table
from flarebench.data.scenarios import is_scenario, parse_scenario
from flarebench.scoring.choices import Choices
from flarebench.scoring.columns import is_ours
from flarebench.scoring.fluxes import flux_level, reaches, read_fluxes
from flarebench.scoring.missing import is_missing

YES = ("1", "true", "t", "yes", "y")
NO = ("0", "false", "f", "no", "n")
ADVICE = "If it marks an unknown outcome, give it to --missing=VALUE."


def read_yes_no(table: Table, column: str) -> pd.Series:
    answers = _answers(table.raw(column))
    table.refuse(answers.isna(), column, "is not 0 or 1. Write 1 for yes and 0 for no.")
    return answers.astype(bool)


def read_labels(table: Table, choices: Choices, alarm_flux: float | None) -> tuple[pd.Series, list[str]]:
    """1 or 0 for each row, or NaN if it has none; and notes on what counts as an event."""
    column = choices.label
    answers = _answers(table.raw(column))
    known = table.rows(answers.notna() | ~is_missing(table.raw(column), choices.missing))
    unread = answers[known.cells.index].isna()
    if not unread.any() and choices.event is None:
        return answers, []
    if (answers == 1).any():
        known.refuse(unread, column, f"is not 1 or 0, Y or N, or 1 or -1, as the others are. {ADVICE}")
        raise InputError(f"{table.name}: {column} says yes or no. Drop --event, or give --label a column of fluxes.")

    if not is_ours(table) and "" not in choices.missing:
        advice = "Write 0 for no flare, or give --missing= to leave such rows out."
        table.refuse(table.raw(column) == "", column, f"may mean no flare, or unknown. {advice}")
    fluxes = read_fluxes(known, column, ADVICE)
    scenarios = known.text("scenario").str.lower() if "scenario" in table else pd.Series(dtype=str)
    ours = [name for name in scenarios.unique() if is_scenario(name)]
    if len(ours) > 1 and choices.event:
        raise InputError(f"{table.name}: {some(ours)} each have their own event. Drop --event, or give --scenario.")
    if ours and not choices.event:
        known.refuse(~scenarios.isin(ours), "scenario", f"defines no event, as {ours[0]} does. Give --scenario.")
        labels = _scenario_labels(fluxes, scenarios)
        return labels.reindex(answers.index), [f"Events: {column}, as the scenario defines them."]
    level = flux_level("--event", choices.event) if choices.event else alarm_flux
    if level is None:
        raise InputError(f"{table.name}: {column} holds fluxes or classes. Say which count, as in --event M1.0.")
    labels = reaches(known, column, fluxes, level).astype(float)
    return labels.reindex(answers.index), [f"Events: {column} >= {level:g} W/m²; --event changes that."]


def _answers(cells: pd.Series) -> pd.Series:
    """1 for yes, 0 for no, and NaN for anything else. -1 is no only where nothing else is."""
    distinct = pd.Series(cells.unique(), index=cells.unique())
    words = distinct.str.lower().str.replace("−", "-").str.replace(r"^\+|[.,]0+(e\+00)?$", "", regex=True)
    no = NO if words.isin(NO).any() or not words.isin(YES).any() else ("-1",)
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(no, 0.0)
    return cells.map(words.map(meanings)).astype(float)


def _scenario_labels(fluxes: pd.Series, scenarios: pd.Series) -> pd.Series:
    parts = []
    for name, flux in fluxes.groupby(scenarios):
        scenario = parse_scenario(name)
        parts.append(pd.Series(scenario.labels(flux), flux.index).where(scenario.includes(flux)))
    return pd.concat(parts).astype(float)
