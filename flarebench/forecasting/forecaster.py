"""A trained model, or an ensemble, ready to forecast."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from data_prep.plumbing.errors import InputError, choose
from data_prep.plumbing.files import user_path
from flarebench.data.batches import Inputs
from flarebench.data.scenarios import JOINT, flux_estimate, parse_scenario
from flarebench.forecasting import status
from flarebench.forecasting.inputs import Chunk, open_samples
from flarebench.forecasting.loading import load_members
from flarebench.models.card import ModelCard
from flarebench.networks.network import Network
from flarebench.runs.spec import caveats
from flarebench.training import hardware
from flarebench.verification.decisions import decide

COLUMNS = ["id", "scenario", "score", "probability", "forecast", "frames", "status"]
LAST_COLUMNS = ["missing", "warning", "trained_on", "held_out", "protocol", "synthetic"]


@dataclass
class Forecaster:
    networks: list[Network]
    card: ModelCard
    device: torch.device
    bf16: bool

    @classmethod
    def load(
        cls,
        path: str | Path,
        group: str | None = None,
        precision: str = "auto",
        device: str | None = None,
        trust: Collection[str] = (),
    ) -> Self:
        """From a checkpoint, or a folder whose runs form an ensemble. `auto` precision follows training.

        A network of the user's own is imported only if `trust` names its module.
        """
        target = hardware.choose_device(device)
        networks, card = load_members(user_path(path), group, [trust] if isinstance(trust, str) else trust, target)
        precision = choose("precision", precision, ("auto", "32", "bf16"))
        if (precision, card.precision) == ("auto", "32"):
            precision = "32"
        hardware.tune_process(target)
        bf16 = hardware.choose_precision(precision, target) == "bf16"
        return cls(networks, card, target, bf16)

    @property
    def channels(self) -> tuple[str, ...]:
        return self.networks[0].channels

    def with_event_rate(self, rate: float | Mapping[str, float]) -> Self:
        """The same model, with probabilities for another event rate. Alarms, set for the best TSS, don't change."""
        calibrations = dict(self.card.calibrations)
        if not isinstance(rate, Mapping):
            if len(calibrations) > 1:
                raise InputError(
                    "This model answers several scenarios. Give each its rate, as in c_plus=0.2,m_plus=0.03."
                )
            rate = dict.fromkeys(calibrations, rate)
        for name, value in rate.items():
            if not 0 < value < 1:
                raise InputError(f"{value} is not an event rate. Give a fraction between 0 and 1.")
            name = choose("scenario", name, calibrations)
            calibrations[name] = replace(calibrations[name], event_rate=value)
        return replace(self, card=replace(self.card, calibrations=calibrations))

    def assumptions(self, synthetic_input: bool = False) -> list[str]:
        lines = []
        for name, calibration in self.card.calibrations.items():
            omitted = parse_scenario(name).left_out
            also = f", and that the region is not of {omitted}" if omitted else ""
            lines.append(f"{name}: the probability assumes an event rate of {calibration.event_rate:.3g}{also}.")
        return lines + caveats(self.card.synthetic or synthetic_input, [self.card.protocol])

    @torch.inference_mode()
    def scores(self, inputs: Inputs) -> torch.Tensor:
        inputs = inputs.to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            members = torch.stack([network(inputs) for network in self.networks])
        return members.cpu().double().mean(dim=0)

    def forecast(
        self, source: str | Path | np.ndarray, noaa: str | Path | None = None, times: ArrayLike | None = None
    ) -> pd.DataFrame:
        """A row per sample and scenario. `attrs["notes"]` holds what the forecasts assume, and any warnings.

        `noaa` is where NOAA's reports are, unless the pack has them. `times` are when an array's windows open.
        """
        parts = []
        with open_samples(source, self.networks[0], noaa, times) as opened:
            synthetic = self.card.synthetic or opened.synthetic
            for _, chunk in opened.chunks(self.channels):
                parts.append(self._assess(chunk))
                synthetic |= chunk.synthetic
                opened.notes += [f"Unreadable, treated as missing: {problem}" for problem in chunk.unreadable]
        found = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
        samples = opened.table[["id", "region", "split", "peak_flux"]].join(found)
        samples["trained_on"] = samples.region.isin(self.card.trained_on)
        samples["held_out"] = ~samples.trained_on & ~samples.region.isin(self.card.selected_on)
        table = decide(samples, samples.score, self.card.calibrations)
        table = table.assign(protocol=self.card.protocol, synthetic=synthetic, flux_estimate=flux_estimate(table.score))
        table = table[self._columns(samples)]
        table.attrs["notes"] = self.assumptions(synthetic) + opened.notes + status.totals(samples)
        return table

    def _columns(self, samples: pd.DataFrame) -> list[str]:
        columns = list(COLUMNS)
        if samples.peak_flux.notna().any():
            columns += ["label", "peak_flux"]
        if self.card.scenario == JOINT:
            columns.append("flux_estimate")
        columns.append("region")
        if samples.split.notna().any():
            columns.append("split")
        return columns + LAST_COLUMNS

    def _assess(self, chunk: Chunk) -> dict[str, np.ndarray]:
        network, inputs = self.networks[0], chunk.inputs
        answered = network.can_answer(inputs).numpy()
        scores = self.scores(inputs).numpy() if answered.any() else np.nan
        missing = status.missing(network, inputs)
        return {
            "score": np.where(answered, scores, np.nan),
            "frames": inputs.usable.sum((1, 2)).numpy(),
            "status": status.statuses(answered, missing, chunk, network),
            "missing": missing,
            "warning": status.brightness_warnings(inputs, network, self.card),
        }
