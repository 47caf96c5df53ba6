"""Between physical values and the dataset's grey levels, which are logarithmic for AIA and linear for HMI."""

import numpy as np

from data_prep.channels import CLIP


def to_grey(values: np.ndarray, channel: str) -> np.ndarray:
    scale = np.log10 if channel.isdigit() else np.asarray
    low, high = scale(CLIP[channel])
    return np.round(255 * (scale(values.clip(*CLIP[channel])) - low) / (high - low)).astype(np.uint8)


def from_grey(grey: np.ndarray, channel: str) -> np.ndarray:
    levels = np.geomspace if channel.isdigit() else np.linspace
    return levels(*CLIP[channel], 256)[grey]
