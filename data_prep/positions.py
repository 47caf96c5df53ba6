"""Positions on the Sun, and how its rotation carries them west. Stonyhurst degrees, west and north positive."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike

from data_prep.plumbing.errors import InputError

LIMB = 90  # degrees from the central meridian
EARTH_ORBIT = 360 / 365.2564  # degrees a day


def rotation_rate(latitude: ArrayLike) -> np.ndarray:
    """Degrees a day, as seen from Earth. The law is that of Howard, Harvey and Forgach (1990), sunpy's default."""
    sine = np.sin(np.radians(latitude))
    microradians_per_second = 2.894 - 0.428 * sine**2 - 0.370 * sine**4
    return np.degrees(microradians_per_second * 1e-6) * 86_400 - EARTH_ORBIT


@dataclass(frozen=True)
class Position:
    """Where a region was at `time`, in UTC."""

    longitude: float
    latitude: float
    time: datetime

    @classmethod
    def parse(cls, text: str, time: datetime) -> "Position":
        """From NOAA's notation, as in N12W34."""
        match = re.fullmatch(r"([NS])(\d+\.?\d*)\s*([EW])(\d+\.?\d*)", text.strip().upper())
        if not match or max(float(match[2]), float(match[4])) > LIMB:
            raise InputError(f"'{text}' is not a position on the visible disk. Write it like N12W34, each up to 90.")
        latitude = float(match[2]) if match[1] == "N" else -float(match[2])
        longitude = float(match[4]) if match[3] == "W" else -float(match[4])
        return cls(longitude, latitude, time)

    def at(self, time: datetime) -> "Position":
        """The longitude doesn't wrap, so a region that has gone behind the limb never comes back."""
        days = (time - self.time) / timedelta(days=1)
        return Position(self.longitude + days * float(rotation_rate(self.latitude)), self.latitude, time)

    def __str__(self) -> str:
        north, west = "S" if self.latitude < 0 else "N", "E" if self.longitude < 0 else "W"
        return f"{north}{abs(self.latitude):02.0f}{west}{abs(self.longitude):02.0f}"
