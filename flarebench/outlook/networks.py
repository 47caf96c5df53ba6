"""Showing one time's regions to trained networks. Only this module and `own_model` make a forecast wait for torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from data_prep.channels import NOAA, SIZE, STEPS, image_channels
from data_prep.frames import is_blank
from data_prep.sources.images import decode
from data_prep.sun.cutting import Frame
from flarebench.data.batches import Inputs, days, noaa_features
from flarebench.forecasting import Forecaster
from flarebench.forecasting.status import brightness_warnings
from flarebench.models import checkpoint


def load_ensemble(files: Sequence[Path]) -> Forecaster:
    networks, cards = zip(*map(checkpoint.load, files), strict=True)
    return Forecaster(list(networks), cards[0], torch.device("cpu"), bf16=False)


def inputs_of(rows: pd.DataFrame, frames: Sequence[Frame], channels: tuple[str, ...]) -> Inputs:
    """Through JPEG, as a tree's frames reach a network."""
    names, regions = image_channels(channels), rows.region.tolist()
    images = np.zeros((len(rows), len(names), STEPS, SIZE, SIZE), np.uint8)
    for frame in frames:
        if not frame.flagged:
            decode(frame.jpeg, images[regions.index(frame.region), names.index(frame.slot.channel), frame.slot.step])
    noaa = noaa_features(rows if NOAA in channels else None, len(rows))
    return Inputs(*map(torch.tensor, (images, ~is_blank(images), days(rows.time), noaa)))


def evidence(forecaster: Forecaster, inputs: Inputs) -> np.ndarray:
    """What the images add to the score."""
    blind = inputs._replace(usable=torch.zeros_like(inputs.usable))
    return (forecaster.scores(inputs) - forecaster.scores(blind)).numpy()


def use_of_images(forecaster: Forecaster, inputs: Inputs) -> dict[str, np.ndarray]:
    """For each region: the frames that count, and whether they look unlike any in training."""
    network = forecaster.networks[0]
    enough = network.has_enough_images(inputs).numpy()
    return {
        "frames": np.where(enough, inputs.usable.sum((1, 2)).numpy(), 0),
        "warning": np.where(enough, brightness_warnings(inputs, network, forecaster.card), ""),
    }
