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
from astropy.wcs import WCS
from PIL import Image
from scipy.ndimage import map_coordinates
from sunpy.coordinates import HeliographicStonyhurst
from sunpy.util import MetaDict

from data_prep.channels import CLIP, SIZE
from data_prep.positions import LIMB, Position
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
        with _reading():
            header, pixels = _read_image(path)
            self.channel = channel_of(header)
            self.flag = flag_of(header)
            self._divisor = divisor_of(header, self.channel)
            if not any(key in header for key in ("date-obs", "date_obs")):
                raise Unusable("its header has no DATE-OBS")
            self._map = sunpy.map.Map(pixels, header)
            self.time: datetime = self._map.date.utc.datetime
            scale = max(abs(axis.to_value(u.arcsec / u.pix)) for axis in self._map.scale)
        if scale > COARSEST:
            raise Unusable(f"its pixels span {scale:.1f}″, and over {COARSEST}″ is too coarse")

    def cut_out(self, region: Position) -> np.ndarray:
        """The 256 × 256 grey levels around the region, north on top."""
        region = region.at(self.time)
        if abs(region.longitude) > LIMB + BEYOND_LIMB:
            raise Unusable(f"the region is behind the limb, at {region}")
        with _reading():
            values = self._resample(*self._frame_coordinates(region)) / self._divisor
        scale = np.log10 if self.channel.isdigit() else np.asarray
        low, high = scale(CLIP[self.channel])
        grey = np.round(255 * (scale(values.clip(*CLIP[self.channel])) - low) / (high - low)).astype(np.uint8)
        return np.asarray(Image.fromarray(grey[::-1]).resize((SIZE, SIZE), Image.Resampling.BICUBIC))

    def _frame_coordinates(self, region: Position) -> tuple[np.ndarray, np.ndarray]:
        """Degrees west and north of the Sun's centre, for each level 1.5 pixel around the region."""
        surface = HeliographicStonyhurst(obstime=self._map.coordinate_frame.obstime)
        centre = SkyCoord(region.longitude * u.deg, region.latitude * u.deg, frame=surface)
        centre = centre.transform_to(self._map.coordinate_frame)
        header = sunpy.map.make_fitswcs_header((CUT, CUT), centre, scale=[ARCSEC_PER_PIXEL] * 2 * u.arcsec / u.pix)
        west, north = WCS(header).pixel_to_world_values(*np.meshgrid(np.arange(CUT), np.arange(CUT)))
        return (west + 180) % 360 - 180, north

    def _resample(self, west: np.ndarray, north: np.ndarray) -> np.ndarray:
        """Resampling only these points spares rotating the whole disk."""
        points = np.array(self._map.wcs.world_to_pixel_values(west, north)[::-1])
        first = np.maximum(points.min(axis=(1, 2)).astype(int) - SPLINE_MARGIN, 0)
        last = np.maximum(points.max(axis=(1, 2)).astype(int) + SPLINE_MARGIN, 0)
        patch = self._map.data[first[0] : last[0], first[1] : last[1]].astype(float)
        if not patch.size:
            raise Unusable("the region lies outside it")
        points -= first[:, None, None]
        covered = measured = map_coordinates(np.isfinite(patch), points, order=0)
        if not self.channel.isdigit():  # HMI has no values off the disk
            covered = measured | (np.hypot(west, north) > 0.99 * self._map.rsun_obs.to_value(u.deg))
        if covered.mean() < LEAST_COVERED:
            raise Unusable(f"it covers only {np.floor(100 * covered.mean()):.0f}% of the region's frame")
        values = map_coordinates(np.nan_to_num(patch, posinf=0, neginf=0), points, order=3)
        return np.where(measured, values, 0)


def _read_image(path: Path) -> tuple[MetaDict, np.ndarray]:
    with path.open("rb") as file, fits.open(file, memmap=False) as parts:
        for part in parts:
            if part.is_image and len(part.shape) == 2:
                part.verify("silentfix+ignore")
                cards = {key: value for key, value in part.header.items() if value is not None}
                return MetaDict(cards), part.data
    raise Unusable("it holds no image")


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
