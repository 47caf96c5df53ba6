"""A full-disk AIA or HMI file, and the frames cut out of it as SDOBenchmark made its images."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import astropy.units as u
import numpy as np
import sunpy.map
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.utils import iers
from PIL import Image
from scipy.ndimage import map_coordinates
from sunpy.coordinates import HeliographicStonyhurst
from sunpy.util import MetaDict

from data_prep.channels import SIZE
from data_prep.positions import LIMB, Position
from data_prep.sources.grey_levels import to_grey
from data_prep.sources.headers import Unusable, channel_of, divisor_of, flag_of

CUT = 512
ARCSEC_PER_PIXEL = 0.6
COARSEST = 2.5  # arcseconds a pixel; JSOC's synoptic files have 2.4
LEAST_COVERED = 0.99  # of a frame
BEYOND_LIMB = 7  # degrees: 12 hours' rotation, so that a region on the east limb keeps its first frames
SPLINE_MARGIN = 16  # pixels; a cubic spline's reach has died away by then


class Disk:
    """One file, read once. Reading it, and each cut-out, may raise Unusable with its own reason.

    `flag` says why its frames are to be marked as flagged, and is empty for a good image.
    """

    def __init__(self, path: Path) -> None:
        with _reading(), _open_image(path) as (header, image):
            self.channel, self.time = channel_of(header), _time_of(header)
            self.flag = flag_of(header)
            self._divisor = divisor_of(header, self.channel)
            self._map = sunpy.map.Map(image.data, header)
            self._view = self._map.coordinate_frame
            self._radius = self._map.rsun_obs.to_value(u.arcsec)
            scale = max(abs(axis.to_value(u.arcsec / u.pix)) for axis in self._map.scale)
        if scale > COARSEST:
            raise Unusable(f"its pixels span {scale:.1f}″, and over {COARSEST}″ is too coarse")

    def cut_out(self, region: Position) -> np.ndarray:
        """The 256 × 256 grey levels around the region, north on top."""
        region = region.at(self.time)
        if abs(region.longitude) > LIMB + BEYOND_LIMB:
            raise Unusable(f"the region is behind the limb, at {region}")
        with _reading():
            surface = HeliographicStonyhurst(obstime=self._view.obstime)
            centre = SkyCoord(region.longitude * u.deg, region.latitude * u.deg, frame=surface).transform_to(self._view)
            grey = self._square(centre.Tx.arcsec, centre.Ty.arcsec, ARCSEC_PER_PIXEL)
        return np.asarray(Image.fromarray(grey).resize((SIZE, SIZE), Image.Resampling.BICUBIC))

    def overview(self) -> np.ndarray:
        """The 512 × 512 grey levels that the disk just fills, north on top."""
        with _reading():
            return self._square(0, 0, 2 * self._radius / CUT)

    def _square(self, west: float, north: float, arcsec_per_pixel: float) -> np.ndarray:
        offsets = arcsec_per_pixel * (np.arange(CUT) - (CUT - 1) / 2)
        values = self._resample(west + offsets, north - offsets[:, None]) / self._divisor
        return to_grey(values, self.channel)

    def _pixels_at(self, west: np.ndarray, north: np.ndarray) -> np.ndarray:
        """Rows and columns. The Sun is small enough for the projection to be linear, to a hundredth of a pixel."""
        degrees = np.array([[0, 1, 0], [0, 0, 1]]) / 3600
        centre, to_west, to_north = np.array(self._map.wcs.world_to_pixel_values(*degrees))[::-1].T[..., None, None]
        return centre + (to_west - centre) * west + (to_north - centre) * north

    def _resample(self, west: np.ndarray, north: np.ndarray) -> np.ndarray:
        """At these arcseconds from the Sun's centre. Resampling only them spares rotating the whole disk."""
        points = self._pixels_at(west, north)
        first = np.maximum(points.min(axis=(1, 2)).astype(int) - SPLINE_MARGIN, 0)
        last = np.maximum(points.max(axis=(1, 2)).astype(int) + SPLINE_MARGIN, 0)
        patch = self._map.data[first[0] : last[0], first[1] : last[1]].astype(float)
        if not patch.size:
            raise Unusable("the region lies outside it")
        points -= first[:, None, None]
        covered = measured = map_coordinates(np.isfinite(patch), points, order=0)
        if not self.channel.isdigit():  # HMI has no values off the disk
            covered = measured | (np.hypot(west, north) > 0.99 * self._radius)
        if covered.mean() < LEAST_COVERED:
            raise Unusable(f"it covers only {np.floor(100 * covered.mean()):.0f}% of the region's frame")
        values = map_coordinates(np.nan_to_num(patch, posinf=0, neginf=0), points, order=3)
        return np.where(measured, values, 0)


def identify(path: Path) -> tuple[str, datetime]:
    """A file's channel and time, from its header alone. Raises Unusable."""
    with _reading(), _open_image(path) as (header, _):
        return channel_of(header), _time_of(header)


def _time_of(header: MetaDict) -> datetime:
    if not any(key in header for key in ("date-obs", "date_obs")):
        raise Unusable("its header has no DATE-OBS")
    return sunpy.map.Map(np.zeros((1, 1)), header).date.utc.datetime


@contextmanager
def _open_image(path: Path) -> Iterator[tuple[MetaDict, fits.ImageHDU]]:
    with path.open("rb") as file, fits.open(file, memmap=False) as parts:
        image = next((part for part in parts if part.is_image and len(part.shape) == 2), None)
        if image is None:
            raise Unusable("it holds no image")
        image.verify("silentfix+ignore")
        yield MetaDict({key: value for key, value in image.header.items() if value is not None}), image


@contextmanager
def _reading() -> Iterator[None]:
    """SDO's headers bend the FITS standard, and astropy would go online for leap seconds."""
    with warnings.catch_warnings(action="ignore"), iers.conf.set_temp("auto_download", False):
        try:
            yield
        except Unusable:
            raise
        except Exception as error:  # each decompressor and parser raises its own kind
            cause = str(error).strip().partition("\n")[0].partition(". ")[0]
            raise Unusable(f"it is damaged or not FITS ({cause[:100]})") from None
