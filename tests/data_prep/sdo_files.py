"""Disks with features at known places, and archives of them, made without the product's help."""

import warnings
from datetime import timedelta

import astropy.units as u
import numpy as np
import sunpy.map
from astropy.coordinates import SkyCoord
from sunpy.coordinates import HeliographicStonyhurst, Helioprojective, get_earth

AIA = {"instrume": "AIA_4", "wavelnth": 94, "waveunit": "angstrom", "exptime": 2.0, "telescop": "SDO/AIA"}
AIA |= {"acs_mode": "SCIENCE", "acs_eclp": "NO", "acs_sunp": "YES", "quality": 0, "lvl_num": 1.0}
HMI = {"instrume": "HMI_FRONT2", "telescop": "SDO/HMI", "content": "MAGNETOGRAM", "bunit": "G"}


def on_sun(longitude, latitude, time):
    return SkyCoord(longitude * u.deg, latitude * u.deg, frame=HeliographicStonyhurst(obstime=time))


def disk(time, meta, background, spots, roll=0, scale=2.4, size=1024):
    """A map with round spots given as (longitude, latitude, arcseconds west, arcseconds north, value)."""
    frame = Helioprojective(observer=get_earth(time), obstime=time)
    header = sunpy.map.make_fitswcs_header(
        (size, size),
        SkyCoord(9 * u.arcsec, -14 * u.arcsec, frame=frame),
        scale=[scale, scale] * u.arcsec / u.pix,
        rotation_angle=roll * u.deg,
    )
    image = sunpy.map.Map(np.full((size, size), background, np.float32), dict(header) | meta)
    y, x = np.ogrid[:size, :size]
    for lon, lat, west, north, value in spots:
        at = on_sun(lon, lat, time).transform_to(frame)
        px, py = image.wcs.world_to_pixel(SkyCoord(at.Tx + west * u.arcsec, at.Ty + north * u.arcsec, frame=frame))
        image.data[:] += value * np.exp(-((x - px) ** 2 + (y - py) ** 2) * (scale / 8) ** 2).astype(np.float32)
    return image


def centroid(frame):
    weight = (frame.astype(float) - np.median(frame) - 15).clip(0)
    return [(weight * axis).sum() / weight.sum() for axis in np.indices(frame.shape)]


def aia_path(root, time, channel):
    return root / f"aia/synoptic/{time:%Y}/{time:%m}/{time:%d}/H{time:%H}00/AIA{time:%Y%m%d_%H%M}_{channel:04}.fits"


def hmi_path(root, time):
    return root / f"hmi/fits/{time:%Y}/{time:%m}/{time:%d}/hmi.M_720s.{time:%Y%m%d_%H}0000_TAI.fits"


def write_disk(path, time, meta, places, opens):
    """A bright spot 60″ west and 36″ north of each place, given as longitude and latitude when the window opens."""
    turned = 13.27 * (time - opens) / timedelta(days=1)
    spots = [(longitude + turned, latitude, 60, 36, 800) for longitude, latitude in places]
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        disk(time, meta, 20, spots, roll=180 if meta is HMI else 0).save(path, overwrite=True)


def write_archive(root, opens, places, channels=(94,)):
    for time in (opens - timedelta(minutes=minutes) for minutes in (720, 300, 90, 10)):
        for channel in channels:
            write_disk(aia_path(root, time, channel), time, AIA | {"wavelnth": channel}, places, opens)
    for time in (opens - timedelta(hours=hours) for hours in (12, 5, 0)):
        write_disk(hmi_path(root, time), time - timedelta(seconds=90), HMI, places, opens)
    return root
