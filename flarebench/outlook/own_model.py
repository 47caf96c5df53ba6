"""A user's own run folder or checkpoint. Where it abstains, the shipped forecast from the reports stands."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from data_prep.channels import NOAA, image_channels
from data_prep.plumbing.errors import InputError, some
from data_prep.sun.cutting import Frame
from flarebench.forecasting import Forecaster
from flarebench.outlook import networks
from flarebench.outlook.classes import SCENARIOS, scale_at
from flarebench.outlook.model import BOTH, IMAGES, REPORTS, Model
from flarebench.verification.decisions import probabilities


class OwnModel(Model):
    def __init__(self, path: Path, group: str | None, trust: Collection[str]) -> None:
        super().__init__()
        self._own = Forecaster.load(path, group, device="cpu", trust=trust)
        self.name = "own"
        self.image_channels = image_channels(self._own.channels)
        self.scenarios = [name for name in SCENARIOS if name in self._own.card.calibrations]
        self.synthetic = self._own.card.synthetic
        self.uses_reports = NOAA in self._own.channels
        if not self.scenarios:
            raise InputError(
                f"{path} answers {self._own.card.scenario}, which is no forecast for every region. "
                f"Train it with scenario=joint, or one of {', '.join(SCENARIOS)}."
            )

    @property
    def meaning(self) -> str:
        return (
            "Probabilities are your model's, moved from its dataset's event rate to that of all listed regions. "
            "That holds only as far as the dataset's flaring and quiet samples are typical, so verify it on a range."
        )

    def cautions(self, rows: pd.DataFrame) -> list[str]:
        lines = []
        if seen := sorted(set(rows.region) & {*self._own.card.trained_on, *self._own.card.selected_on}):
            lines.append(f"Your model trained or calibrated on {some(seen)}, so their forecasts are no test of it.")
        if abstained := (rows.model != self.name).sum():
            lines.append(
                f"Your model lacks input for {abstained} of {len(rows)} forecasts. The shipped one made those."
            )
            lines += super().cautions(rows[rows.model != self.name])
        return lines

    def revise(self, rows: pd.DataFrame, frames: Sequence[Frame]) -> pd.DataFrame:
        inputs = networks.inputs_of(rows, frames, self._own.channels)
        answered = self._own.networks[0].can_answer(inputs).numpy()
        if not answered.any():
            return rows
        rates = dict(zip(SCENARIOS, self.weights.reports.event_rates[scale_at(rows.time)[0]], strict=True))
        at_suns_rate = self._own.with_event_rate({name: rates[name] for name in self.scenarios})
        found = probabilities(self._own.scores(inputs).numpy(), at_suns_rate.card.calibrations)
        use = networks.use_of_images(self._own, inputs)
        basis = np.where(use["frames"] > 0, BOTH if self.uses_reports else IMAGES, REPORTS)
        revised = rows.assign(**{name: found[name] for name in self.scenarios}, **use, basis=basis, model=self.name)
        return pd.concat([revised[answered], rows[~answered]])
