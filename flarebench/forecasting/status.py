"""What a forecast's row says of its input: whether it was whole, what it lacked, and whether it looked familiar."""

import numpy as np
import pandas as pd

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES
from data_prep.plumbing.errors import some
from flarebench.data.batches import Inputs
from flarebench.forecasting.inputs import Chunk
from flarebench.models.card import ModelCard, frame_brightness

OK, PARTIAL, ABSTAINED = "ok", "partial", "abstained"
MINUTES_BEFORE = OBSERVATION_MINUTES - np.array(STEP_MINUTES)


def statuses(answered: np.ndarray, chunk: Chunk, fewest_channels: int) -> np.ndarray:
    usable = chunk.inputs.usable.numpy()
    cases = {
        OK: answered & usable.all(axis=(1, 2)),
        PARTIAL: answered,
        f"{ABSTAINED}: no frames": ~chunk.present.any(axis=(1, 2)),
        f"{ABSTAINED}: every frame is blank or flagged": ~usable.any(axis=(1, 2)),
    }
    too_few = f"{ABSTAINED}: the model needs {fewest_channels} of its {usable.shape[1]} channels"
    return np.select(list(cases.values()), list(cases), too_few)


def missing(channels: tuple[str, ...], usable: np.ndarray) -> str:
    """Such as `131; 304 at 720, 10 min before`."""
    lacks = []
    for name, steps in zip(channels, usable, strict=True):
        if not steps.any():
            lacks.append(name)
        elif not steps.all():
            lacks.append(f"{name} at {', '.join(map(str, MINUTES_BEFORE[~steps]))} min before")
    return "; ".join(lacks)


def brightness_warnings(inputs: Inputs, card: ModelCard) -> np.ndarray:
    """For channels most of whose frames are brighter or darker than any that was sampled in training."""
    channels = np.array(list(card.brightness))
    low, high = np.array(list(card.brightness.values())).T[..., None]
    brightness = frame_brightness(inputs)
    outside = ((brightness < low) | (brightness > high)).sum(axis=2) > inputs.usable.sum(2).numpy() / 2
    odd = ["+".join(channels[row]) for row in outside]
    return np.array([f"brightness of {names} is outside the training range" if names else "" for names in odd])


def totals(samples: pd.DataFrame) -> list[str]:
    kinds = {
        "got no forecast, for want of usable frames": samples.status.str.startswith(ABSTAINED),
        "are forecast from part of their input; see the column `missing`": samples.status == PARTIAL,
        "have a brightness outside the training range, so distrust their forecasts": samples.warning != "",
        "are of regions that the model trained or calibrated on, and `score` leaves them out": ~samples.held_out,
    }
    return [
        f"{which.sum()} samples {kind}: {some(samples.id[which].tolist(), 2)}"
        for kind, which in kinds.items()
        if which.any()
    ]
