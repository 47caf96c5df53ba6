"""A small synthetic dataset in the real layout.

Each region is a magnetic bipole with hot plasma above it. Larger, brighter ones flare more.
"""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from data_prep.channels import CHANNELS, OBSERVATION_MINUTES, SIZE, STEP_MINUTES
from data_prep.sources import images
from data_prep.sources.dataset import META_DATA
from data_prep.sources.steps import frame_name

REGIONS = 144  # so that the test split has twelve of each class, which is enough for intervals
DAYS = 1800  # that the regions are spread over, at most 30 days apart
SAMPLES_PER_REGION = 2
TYPICAL_LOG_FLUX = (-6.7, -5.5, -4.6)
GRID = np.linspace(-1, 1, SIZE, dtype=np.float32)


def generate(
    root: Path, regions: int = REGIONS, channels: tuple[str, ...] = CHANNELS, seed: int = 0, scatter: float = 0.1
) -> None:
    """`scatter` is how loosely a region's looks follow its flux."""
    rng = np.random.default_rng(seed)
    grain = rng.normal(0, 3, (2 * SIZE, 2 * SIZE)).astype(np.float32)
    rows = []
    for index in range(regions):
        region, split = str(90001 + index), "test" if index // 3 % 4 == 3 else "training"
        first_seen = datetime(2012, 1, 1) + timedelta(days=min(30, DAYS // regions) * index)
        centre, tilt = rng.uniform(-0.25, 0.25, 2), rng.uniform(-0.5, 0.5)
        for number in range(SAMPLES_PER_REGION):
            name, start = f"{first_seen:%Y_%m_%d_%H_%M_%S}_{number}", first_seen + timedelta(days=2 * number)
            log_flux = TYPICAL_LOG_FLUX[index % 3] + rng.uniform(-0.35, 0.35)
            activity = float(np.clip((log_flux + 7.5) / 3.5 + rng.normal(0, scatter), 0.05, 1))
            for minutes in STEP_MINUTES:
                field, plasma = _active_region(activity * rng.uniform(0.93, 1.07), centre, tilt)
                # Drawn for all ten, so that a channel is the same whichever others are made.
                for channel, luck, (y, x) in zip(
                    CHANNELS,
                    rng.random(len(CHANNELS)),
                    rng.integers(SIZE, size=(len(CHANNELS), 2)),
                    strict=True,
                ):
                    if channel in channels and luck > 0.01:
                        pixels = _observe(channel, field, plasma) + grain[y : y + SIZE, x : x + SIZE]
                        path = root / split / region / name / frame_name(start + timedelta(minutes=minutes), channel)
                        marks = images.SYNTHETIC + (f" {images.FLAGGED}" if luck > 0.99 else "")
                        images.save(path, pixels.clip(0, 255).astype(np.uint8), marks)
            end = start + timedelta(minutes=OBSERVATION_MINUTES)
            rows.append((split, f"{region}_{name}", start, end, float(f"{10**log_flux:.2e}")))
    table = pd.DataFrame(rows, columns=["split", "id", "start", "end", "peak_flux"])
    for split, part in table.groupby("split"):
        part.drop(columns="split").to_csv(root / split / META_DATA, index=False, date_format="%Y-%m-%d %H:%M:%S")


def _active_region(activity: float, centre: np.ndarray, tilt: float) -> tuple[np.ndarray, np.ndarray]:
    """Line-of-sight field in ±1 and plasma brightness in 0–1."""

    def blob(along: float, width: float) -> np.ndarray:
        y, x = float(centre[0] + along * tilt), float(centre[1] + along)
        return np.outer(np.exp(-(((GRID - y) / width) ** 2)), np.exp(-(((GRID - x) / width) ** 2)))

    size = 0.05 + 0.2 * activity
    field = np.clip(3 * (blob(0.18, size) - blob(-0.18, size)), -1, 1)
    plasma = activity * (0.5 * blob(0, 2.5 * size) + 0.3 * (blob(0.15, size) + blob(-0.15, size) + blob(0, 0.06)))
    return field, plasma


def _observe(channel: str, field: np.ndarray, plasma: np.ndarray) -> np.ndarray:
    if channel == "magnetogram":
        return 127.5 + 127.5 * field
    if channel == "continuum":
        return 210 - 130 * (field * field) ** 2
    if channel == "1700":
        return 80 + 90 * np.abs(field)
    rank = CHANNELS.index(channel)
    return 40 + 10 * rank + (210 - 20 * rank) * plasma
