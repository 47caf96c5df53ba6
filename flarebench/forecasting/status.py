"""What a forecast's row says of its input: whether it was whole, what it lacked, and whether it looked familiar."""

from typing import Any

import numpy as np
import pandas as pd

from data_prep.channels import NOAA, OBSERVATION_MINUTES, STEP_MINUTES
from data_prep.plumbing.errors import some
from flarebench.data.batches import Inputs
from flarebench.forecasting.inputs import Chunk
from flarebench.models.card import ModelCard, frame_brightness
from flarebench.networks.network import Network

OK, PARTIAL, ABSTAINED = "ok", "partial", "abstained"
MINUTES_BEFORE = OBSERVATION_MINUTES - np.array(STEP_MINUTES)


def statuses(answered: np.ndarray, missing: np.ndarray, chunk: Chunk, network: Network) -> np.ndarray:
    if NOAA in network.channels:
        reasons: dict[str, Any] = {"NOAA doesn't list the region, and images don't make up for it": ~answered}
    else:
        reasons = {
            "no frames": ~chunk.present.any(axis=(1, 2)),
            "every frame is blank or flagged": ~chunk.inputs.usable.numpy().any(axis=(1, 2)),
            f"the model needs {network.fewest_channels} of its {len(network.channels)} channels": ~answered,
        }
    cases = {OK: answered & (missing == ""), PARTIAL: answered}
    cases |= {f"{ABSTAINED}: {reason}": applies for reason, applies in reasons.items()}
    return np.select(list(cases.values()), list(cases), ABSTAINED)


def missing(network: Network, inputs: Inputs) -> np.ndarray:
    """For each sample, such as `131; 304 at 720, 10 min before; part of noaa`."""
    texts = []
    for usable, unknown in zip(inputs.usable.numpy(), inputs.noaa.isnan().numpy(), strict=True):
        lacks = []
        for name, steps in zip(network.image_channels, usable, strict=True):
            if not steps.any():
                lacks.append(name)
            elif not steps.all():
                lacks.append(f"{name} at {', '.join(map(str, MINUTES_BEFORE[~steps]))} min before")
        if unknown.any():
            lacks.append(NOAA if unknown.all() else f"part of {NOAA}")
        texts.append("; ".join(lacks))
    return np.array(texts)


def brightness_warnings(inputs: Inputs, network: Network, card: ModelCard) -> np.ndarray:
    """For channels most of whose frames are brighter or darker than any that was sampled in training."""
    channels = np.array(network.image_channels)
    low, high = np.reshape([card.brightness[name] for name in channels], (-1, 2)).T[..., None]
    brightness = frame_brightness(inputs, network.darkening)
    outside = ((brightness < low) | (brightness > high)).sum(axis=2) > inputs.usable.sum(2).numpy() / 2
    odd = ["+".join(channels[row]) for row in outside]
    return np.array([f"brightness of {names} is outside the training range" if names else "" for names in odd])


def totals(samples: pd.DataFrame) -> list[str]:
    kinds = {
        "got no forecast, for want of usable input": samples.status.str.startswith(ABSTAINED),
        "are forecast from part of their input; see the column `missing`": samples.status == PARTIAL,
        "have a brightness outside the training range, so distrust their forecasts": samples.warning != "",
        "are of regions that the model trained or calibrated on, and `score` leaves them out": ~samples.held_out,
    }
    return [
        f"{which.sum()} samples {kind}: {some(samples.id[which].tolist(), 2)}"
        for kind, which in kinds.items()
        if which.any()
    ]
