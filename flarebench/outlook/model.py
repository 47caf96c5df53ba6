"""The model that ships: a forecast from the reports, which images then revise."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from data_prep.sun.cutting import Frame
from flarebench.outlook.classes import SCENARIOS
from flarebench.outlook.weights import SHIPPED, Weights

if TYPE_CHECKING:
    from flarebench.forecasting import Forecaster

REPORTS, IMAGES, BOTH = "reports", "images", "images and reports"  # what a forecast rests on


class Model:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder, self.weights = folder, Weights.read(folder)
        self.name = self.fitted_name = folder.resolve().name  # a user's own model changes only the first
        self.image_channels = tuple(self.weights.image_channels)
        self.scenarios, self.uses_reports = SCENARIOS, True
        self.synthetic = self.weights.synthetic

    @property
    def meaning(self) -> str:
        return "Probabilities are at the Sun's own event rate, for classes as NOAA publishes them at that date."

    def cautions(self, rows: pd.DataFrame) -> list[str]:
        """What would make the outcomes of these forecasts flatter the model."""
        first, last = self.weights.years
        if not rows.time.dt.year.between(first, last).any():
            return []
        return [f"The {self.fitted_name} model was fitted on {first} to {last}, so those years are no test of it."]

    def from_reports(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows`, with a probability for each scenario, and where it comes from."""
        probabilities = dict(zip(SCENARIOS, self.weights.reports.regions(rows).T, strict=True))
        return rows.assign(**probabilities, model=self.fitted_name, basis=REPORTS, frames=0, warning="")

    def revise(self, rows: pd.DataFrame, frames: Sequence[Frame]) -> pd.DataFrame:
        """One time's rows of `from_reports`, given their frames."""
        if not frames:
            return rows
        from flarebench.outlook import networks

        inputs = networks.inputs_of(rows, frames, self.forecaster.channels)
        rows = rows.assign(**networks.use_of_images(self.forecaster, inputs))
        revised = self.weights.image_term.revise(rows[SCENARIOS].to_numpy(), networks.evidence(self.forecaster, inputs))
        seen = rows.frames > 0
        rows.loc[seen, SCENARIOS] = revised[seen]
        rows.loc[seen, "basis"] = BOTH
        return rows

    @cached_property
    def forecaster(self) -> "Forecaster":
        from flarebench.outlook.networks import load_ensemble

        return load_ensemble([self.folder / name for name in self.weights.checkpoints])
