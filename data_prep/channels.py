"""What a sample is made of: ten channels, four time steps, 256 × 256 pixels."""

import re
from datetime import timedelta
from functools import lru_cache

from data_prep.plumbing.errors import choose

CHANNELS = ("94", "131", "171", "193", "211", "304", "335", "1700", "continuum", "magnetogram")
NOAA = "noaa"  # the one input that is not an image: what NOAA's daily reports say about the region
STEP_MINUTES = (0, 420, 630, 710)  # after `start`
OBSERVATION_MINUTES = 720  # from `start` to `end`, where the forecast window opens
STEP_TOLERANCE_MINUTES = 15
STEPS = len(STEP_MINUTES)
SIZE = 256

# Clip limits that map physical values to 0–255: log10 of DN/s for AIA, linear for HMI.
CLIP = {
    "94": (0.1, 800),
    "131": (0.7, 1900),
    "171": (5, 3500),
    "193": (20, 5500),
    "211": (7, 3500),
    "304": (0.1, 3500),
    "335": (0.4, 1000),
    "1700": (220, 5000),
    "continuum": (0, 65535),
    "magnetogram": (-250, 250),
}


@lru_cache(maxsize=64)
def nearest_step(since_start: timedelta) -> tuple[float, int]:
    """The minutes to the nearest time step, and that step."""
    minutes = since_start.total_seconds() / 60
    return min((abs(minutes - at), step) for step, at in enumerate(STEP_MINUTES))


def parse_channels(text: str | int) -> tuple[str, ...]:
    """Channels in canonical order, `noaa` last, from `94`, `211+094`, `94,Magnetogram`, `fused` or `94+noaa`."""
    names = {
        choose("channel", re.sub(r"^\s*0+(?=\d)", "", part), (*CHANNELS, "fused", NOAA))
        for part in re.split("[+,]", str(text))
    }
    if "fused" in names:
        names.update(CHANNELS)
    return tuple(name for name in (*CHANNELS, NOAA) if name in names)


def image_channels(channels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in channels if name != NOAA)


def channel_label(channels: tuple[str, ...]) -> str:
    return "+".join(channels).replace("+".join(CHANNELS), "fused")
