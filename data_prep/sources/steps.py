"""Frames' file names, and which file serves which time step."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from data_prep.channels import CHANNELS, OBSERVATION_MINUTES, STEP_MINUTES, STEP_TOLERANCE_MINUTES, nearest_step
from data_prep.plumbing.errors import InputError

FRAME_NAME = re.compile(rf"(\d{{4}}-\d\d-\d\dT\d{{6}})__0*({'|'.join(CHANNELS)})\.(?:jpe?g|png)", re.IGNORECASE)


class FrameFile(NamedTuple):
    name: str
    channel: str
    time: datetime


def frame_name(time: datetime, channel: str) -> str:
    return f"{time:%Y-%m-%dT%H%M%S}__{channel}.jpg"


def parse_frame_name(name: str) -> FrameFile:
    """Of a name that matches `FRAME_NAME`."""
    try:
        time = datetime.fromisoformat(f"{name[:13]}:{name[13:15]}:{name[15:17]}")
    except ValueError:
        raise InputError(f"{name} is not named after a real time. Rename or remove it.") from None
    channel = name[19 : name.rindex(".")].lstrip("0").lower()
    return FrameFile(name, channel, time)


def assign_steps(files: Iterable[FrameFile], start: datetime) -> dict[tuple[str, int], FrameFile]:
    """The file nearest to each (channel, step). Sorting by time would shift frames wherever one is missing."""
    chosen: dict[tuple[str, int], FrameFile] = {}
    for (minutes_off, step), file in sorted((nearest_step(file.time - start), file) for file in files):
        if minutes_off <= STEP_TOLERANCE_MINUTES:
            chosen.setdefault((file.channel, step), file)
    return chosen


def infer_observation(files: list[FrameFile]) -> tuple[datetime, datetime]:
    """The `start` and `end` of a sample that no CSV describes. `end` is never before a frame that is used."""
    start = _infer_start(files)
    last_used = max(file.time for file in assign_steps(files, start).values())
    return start, max(start + timedelta(minutes=OBSERVATION_MINUTES), last_used)


def _infer_start(files: list[FrameFile]) -> datetime:
    """The start that fills most steps; of those the closest fit, and then the one that ends at the latest frame."""
    latest = max(file.time for file in files)
    by_channel = defaultdict(list)
    for file in files:
        by_channel[file.channel].append((file.time - latest).total_seconds())
    steps, tolerance = 60 * np.array(STEP_MINUTES), 60 * STEP_TOLERANCE_MINUTES

    # The best start puts some frame right on a step, or at the edge of its tolerance.
    on_a_step = np.subtract.outer(np.concatenate(list(by_channel.values())), steps)
    starts = np.unique([on_a_step - tolerance, on_a_step, on_a_step + tolerance])
    wanted = np.add.outer(starts, steps)
    misses = np.hstack([_distance(wanted, np.sort(seconds)) for seconds in by_channel.values()])
    filled = misses <= tolerance
    best = np.lexsort([abs(wanted[:, -1]), misses.sum(axis=1, where=filled), -filled.sum(axis=1)])[0]
    return latest + timedelta(seconds=starts[best])


def _distance(points: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """From each point to the nearest of `ascending`."""
    after = np.searchsorted(ascending, points)
    below, above = ascending.take(after - 1, mode="clip"), ascending.take(after, mode="clip")
    return np.minimum(abs(points - below), abs(points - above))
