"""One full-disk AIA or HMI map to one frame, as SDOBenchmark made its images."""

from datetime import datetime

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.wcs import WCS
from PIL import Image
from scipy.ndimage import map_coordinates
from sunpy.coordinates import HeliographicStonyhurst, propagate_with_solar_surface
from sunpy.map import GenericMap, make_fitswcs_header

from data_prep.channels import CHANNELS, CLIP, SIZE

CUT = 512
ARCSEC_PER_PIXEL = 0.6
CALIBRATION_BIT = 1 << 18
SPLINE_MARGIN = 16  # pixels; a cubic spline's reach has died away by then


def region_at(longitude: float, latitude: float, time: datetime) -> SkyCoord:
    return SkyCoord(longitude * u.deg, latitude * u.deg, frame=HeliographicStonyhurst(obstime=time))


def channel_of(image: GenericMap) -> str | None:
    if image.instrument.startswith("AIA"):
        name = str(round(image.wavelength.to_value(u.angstrom)))
    else:
        name = str(image.meta.get("content", "")).lower().partition(" ")[0] if "HMI" in image.instrument else ""
    return name if name in CHANNELS else None


def is_flagged(image: GenericMap) -> bool:
    """AIA frames outside normal science pointing, in eclipse, or taken for calibration."""
    pointing = [str(image.meta.get(key, "")).strip().upper() for key in ("acs_mode", "acs_eclp", "acs_sunp")]
    fine = pointing[0] == "SCIENCE" and pointing[1] != "YES" and pointing[2] == "YES"
    return image.instrument.startswith("AIA") and not (fine and not int(image.meta.get("quality", 0)) & CALIBRATION_BIT)


def cut_out(image: GenericMap, region: SkyCoord, channel: str) -> np.ndarray:
    values = _registered_patch(image, region)
    if (exposure := image.meta.get("exptime") or 0) > 0:
        values = values / exposure
    scale = np.log10 if channel.isdigit() else np.asarray
    low, high = scale(CLIP[channel])
    grey = np.round(255 * (scale(values.clip(*CLIP[channel])) - low) / (high - low)).astype(np.uint8)
    return np.asarray(Image.fromarray(grey[::-1]).resize((SIZE, SIZE), Image.Resampling.BICUBIC))  # north on top


def _registered_patch(image: GenericMap, region: SkyCoord) -> np.ndarray:
    """The level 1.5 pixels around the region. Resampling only these spares rotating the whole disk."""
    with propagate_with_solar_surface():
        centre = region.transform_to(image.coordinate_frame)
    target = WCS(make_fitswcs_header((CUT, CUT), centre, scale=[ARCSEC_PER_PIXEL] * 2 * u.arcsec / u.pix))
    world = target.pixel_to_world_values(*np.meshgrid(np.arange(CUT), np.arange(CUT)))
    points = np.array(image.wcs.world_to_pixel_values(*world)[::-1])
    first = np.maximum(points.min(axis=(1, 2)).astype(int) - SPLINE_MARGIN, 0)
    last = np.maximum(points.max(axis=(1, 2)).astype(int) + SPLINE_MARGIN, 0)
    middle = points[:, CUT // 2, CUT // 2]
    if (middle < 0).any() or (middle >= image.data.shape).any():
        raise ValueError("the region lies outside it")
    patch = np.nan_to_num(image.data[first[0] : last[0], first[1] : last[1]].astype(float))  # HMI is NaN off the disk
    return map_coordinates(patch, points - first[:, None, None], order=3)
