"""Where things go in the page's pictures."""

import base64
import io
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from data_prep.positions import LIMB
from data_prep.sources.images import encode

J2000 = datetime(2000, 1, 1, 12)
SUNS_TILT = 7.25  # degrees, of its equator to the ecliptic
ASCENDING_NODE = 76.0  # degrees of ecliptic longitude, where that equator crosses it
# In hundredths of the radius
LABEL_SIZE = np.array([27, 9])
LABEL_OFFSETS = np.array([(0, 13), (0, -13), (-27, 0), (27, 0), (0, 22), (0, -22)])


def tilt_towards_earth(time: datetime) -> float:
    """B0, the latitude of the disk's centre, to a quarter of a degree."""
    mean_longitude = 280.46 + 0.9856474 * (time - J2000) / timedelta(days=1)
    return SUNS_TILT * np.sin(np.radians(mean_longitude - ASCENDING_NODE))


def on_disk(longitude: float, latitude: float, time: datetime) -> tuple[float, float]:
    """Solar radii right of and below the centre. A region just behind the limb is drawn on it."""
    west, north, tilt = np.radians([np.clip(longitude, -LIMB, LIMB), latitude, tilt_towards_earth(time)])
    up = np.sin(north) * np.cos(tilt) - np.cos(north) * np.cos(west) * np.sin(tilt)
    return round(np.cos(north) * np.sin(west), 3), round(-up, 3)


def marks(rows: pd.DataFrame) -> list[tuple[pd.Series, np.ndarray, np.ndarray]]:
    """Each region, with the centres of its ring and of its label, in hundredths of the radius."""
    rings = [100 * np.array(on_disk(row.longitude, row.latitude, row.time)) for row in rows.itertuples()]
    taken, found = list(rings), []
    for (_, row), ring in zip(rows.iterrows(), rings, strict=True):
        places = (ring + LABEL_OFFSETS).clip(-100, 100)
        room = (np.abs(places[:, None] - taken) / LABEL_SIZE).max(axis=2).min(axis=1)
        label = places[room.clip(max=1).argmax()]  # the first that is free, or else the roomiest
        taken.append(label)
        found.append((row, ring.round(1), label.round(1)))
    return found


def embedded(jpeg: bytes, stretch: bool = False) -> str:
    if stretch:  # AIA has darkened
        jpeg = encode(np.asarray(ImageOps.autocontrast(Image.open(io.BytesIO(jpeg)), cutoff=(1, 0))))
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def day_bars(rows: pd.DataFrame, heights: pd.Series, first: datetime) -> str:
    """An SVG path with a bar for each row, a day wide, up from y = 0."""
    days = (rows.time - first).dt.days
    return "".join(f"M{day},0v{-height:.3f}h1V0z" for day, height in zip(days, heights, strict=True) if height > 0)
