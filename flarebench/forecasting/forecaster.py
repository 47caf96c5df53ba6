"""A trained model, or an ensemble, ready to forecast."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch

from data_prep.plumbing.errors import InputError, choose, some
from data_prep.plumbing.files import user_path
from flarebench.data.decisions import decide
from flarebench.data.scenarios import JOINT, SCENARIOS, flux_estimate
from flarebench.forecasting.inputs import Chunk, open_inputs
from flarebench.forecasting.loading import load_members
from flarebench.models import hardware
from flarebench.models.checkpoint import Card
from flarebench.models.network import Network
from flarebench.models.planes import frame_brightness
from flarebench.runs.spec import PRECISIONS, caveats

OK = "ok"
COLUMNS = ["id", "scenario", "score", "probability", "forecast", "frames", "status"]


@dataclass
class Forecaster:
    networks: list[Network]
    card: Card

    @classmethod
    def load(
        cls, path: str | Path, group: str | None = None, precision: str = "auto", device: str | None = None
    ) -> Self:
        """From a best.ckpt, or a folder whose runs form an ensemble. `auto` precision follows training."""
        networks, card = load_members(user_path(path), group)
        precision = choose("precision", precision, PRECISIONS)
        target = torch.device(device) if device else hardware.default_device()
        hardware.tune_process(target)
        bf16 = hardware.uses_bf16("32" if (precision, card.precision) == ("auto", "32") else precision, target)
        return cls([network.place(target, bf16) for network in networks], card)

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
            omitted = SCENARIOS[name].left_out
            also = f", and that the region is not of class {omitted}" if omitted else ""
            lines.append(f"{name}: the probability assumes an event rate of {calibration.event_rate:.3g}{also}.")
        return lines + caveats(self.card.synthetic or synthetic_input, [self.card.protocol])

    def scores(self, images: torch.Tensor, usable: torch.Tensor) -> torch.Tensor:
        return torch.stack([network.score(images, usable) for network in self.networks]).double().mean(dim=0)

    def forecast(self, source: str | Path | np.ndarray) -> pd.DataFrame:
        """A row per sample and scenario. `attrs["notes"]` holds what the forecasts assume, and any warnings."""
        parts, synthetic = [], self.card.synthetic
        with open_inputs(source, self.channels) as inputs:
            for _, chunk in inputs.chunks(self.channels):
                parts.append(self._assess(chunk))
                synthetic |= chunk.synthetic
                inputs.notes += [f"Unreadable, treated as missing: {problem}" for problem in chunk.unreadable]
        found = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
        samples = inputs.samples[["id", "region", "peak_flux"]].join(found)
        samples["trained_on"] = samples.region.isin(self.card.trained_on)
        table = decide(samples, samples.score, self.card.calibrations)
        table = table.assign(protocol=self.card.protocol, synthetic=synthetic, flux_estimate=flux_estimate(table.score))
        columns = COLUMNS + ["label", "peak_flux"] * bool(samples.peak_flux.notna().any())
        columns += ["flux_estimate"] * (self.card.scenario == JOINT)
        table = table[[*columns, "region", "warning", "trained_on", "protocol", "synthetic"]]
        table.attrs["notes"] = self.assumptions(synthetic) + inputs.notes + _warnings(samples)
        return table

    def _assess(self, chunk: Chunk) -> dict[str, np.ndarray]:
        frames = chunk.usable.sum((1, 2)).numpy()
        reason = np.where(
            chunk.present.any(axis=(1, 2)),
            "abstained: every frame is blank or flagged",
            "abstained: no frames",
        )
        scores = self.scores(chunk.images, chunk.usable).numpy() if frames.any() else np.nan
        low, high = np.array([self.card.brightness[name] for name in self.channels]).T[..., None]
        brightness = frame_brightness(chunk.images, chunk.usable)
        outside = ((brightness < low) | (brightness > high)).sum(axis=2) * 2 > chunk.usable.sum(2).numpy()
        odd = ["+".join(np.array(self.channels)[row]) for row in outside]
        return {
            "score": np.where(frames > 0, scores, np.nan),
            "frames": frames,
            "status": np.where(frames > 0, OK, reason),
            "warning": np.array([names and f"brightness of {names} is outside the training range" for names in odd]),
        }


def _warnings(samples: pd.DataFrame) -> list[str]:
    kinds = {
        "got no forecast, for want of a usable frame": samples.status != OK,
        "have a brightness outside the training range, so distrust their forecasts": samples.warning != "",
        "are of regions that the model trained on": samples.trained_on,
    }
    return [
        f"{which.sum()} samples {kind}: {some(samples.id[which].tolist(), 2)}"
        for kind, which in kinds.items()
        if which.any()
    ]
