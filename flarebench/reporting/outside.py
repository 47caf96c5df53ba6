"""Other people's forecasts, read by the rules of `score` and joined to the runs' labels by id."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from data_prep.plumbing.errors import InputError
from flarebench.data.scenarios import parse_scenario
from flarebench.reporting.entries import Entry
from flarebench.reporting.names import Name
from flarebench.scoring import rows as selection
from flarebench.scoring.choices import Choices
from flarebench.scoring.columns import forecast_column
from flarebench.scoring.forecast_file import read_file
from flarebench.scoring.kinds import choose_reading, read_forecasts
from flarebench.verification.forecasts import Forecasts


@dataclass(frozen=True)
class Outsider:
    name: Name
    rows: pd.DataFrame  # id, scenario, value, alarm and, if the kind has one, probability
    alarm_rule: str | None  # in words; None if nobody has said when it alarms

    def entry(self, ours: Entry) -> Entry | None:
        """Its forecasts for those of our samples that it has, if any."""
        theirs = self.rows[self.rows.scenario == ours.scenario].set_index("id")
        common = ours.among(theirs.index.to_series())
        if common.samples.empty:
            return None
        theirs = theirs.loc[common.samples.id]
        climatology = np.array([repeat.climatology for repeat in common.repeats]).mean(axis=0)
        probability = theirs.probability.to_numpy() if "probability" in theirs else None
        alarms = theirs.alarm.to_numpy() if self.alarm_rule else probability >= climatology
        forecasts = Forecasts(
            common.labels, theirs.value.to_numpy(), alarms, probability, climatology, assumes_climatology=False
        )
        return Entry(self.name, ours.scenario, common.samples, [forecasts])

    @property
    def note(self) -> str:
        rule = self.alarm_rule or "its probability reaches the training split's event rate, as the runs do"
        return f"{self.name.label} alarms where {rule}. Its numbers are scored as given, at any event rate."


def read_outsiders(path: Path, choices: Choices) -> list[Outsider]:
    """One, named after the file, or one for each of several values in a column `model`."""
    table = read_file(path, ["id", "scenario"], "--with takes the columns id, scenario and probability.")
    reading = choose_reading(table, forecast_column(table, choices), choices)
    split, labels = selection.chosen_split(table, choices), pd.Series(0, table.cells.index)  # the runs have the labels
    reasons = selection.reasons_left_out(table, reading.column, split, labels, choices)
    usable = table.rows(reasons == "")
    if usable.cells.empty:
        left_out = selection.describe_left_out(selection.count_left_out(reasons))
        raise InputError(f"{path} has no forecast to compare: {left_out}. Give forecasts for the test samples.")
    names = selection.part_names(usable, None)
    for scenario in names.scenario.unique():
        try:
            parse_scenario(scenario)
        except InputError as error:
            raise usable.error((names.scenario == scenario).idxmax(), str(error)) from None
    names["id"] = usable.text("id")
    usable.refuse(names.duplicated(), "id", "occurs twice in one scenario. Keep one of the rows.")
    rows = read_forecasts(usable, reading, choices).join(names)

    rule = None
    if reading.threshold is None:
        rule = "its column forecast is 1"
    elif choices.threshold is not None:
        rule = f"{reading.column} >= {reading.threshold:g}"
    if "model" in rows and rows.model.nunique() > 1:
        return [Outsider(Name(f"{path.stem} {model}"), own, rule) for model, own in rows.groupby("model")]
    return [Outsider(Name(path.stem), rows, rule)]
