from datetime import datetime, timedelta

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from aiapy.calibrate import register
from astropy.coordinates import SkyCoord
from PIL import Image
from sunpy.coordinates import HeliographicStonyhurst, Helioprojective, get_earth
from sunpy.data.test import get_test_filepath

from data_prep.fits import main
from data_prep.sources import cutouts
from data_prep.sources.dataset import Source
from tests.helpers import refused

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
TIME = datetime(2014, 5, 10)
AIA = {"instrume": "AIA_4", "wavelnth": 94, "waveunit": "angstrom", "exptime": 2.0, "telescop": "SDO/AIA"}
AIA |= {"acs_mode": "SCIENCE", "acs_eclp": "NO", "acs_sunp": "YES", "quality": 0, "lvl_num": 1.0}
HMI = {"instrume": "HMI_FRONT2", "telescop": "SDO/HMI", "content": "MAGNETOGRAM", "bunit": "G"}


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
        at = SkyCoord(lon * u.deg, lat * u.deg, frame=HeliographicStonyhurst(obstime=time)).transform_to(frame)
        px, py = image.wcs.world_to_pixel(SkyCoord(at.Tx + west * u.arcsec, at.Ty + north * u.arcsec, frame=frame))
        image.data[:] += value * np.exp(-((x - px) ** 2 + (y - py) ** 2) * (scale / 8) ** 2).astype(np.float32)
    return image


def centroid(frame):
    weight = (frame.astype(float) - np.median(frame) - 15).clip(0)
    return [(weight * axis).sum() / weight.sum() for axis in np.indices(frame.shape)]


def test_position_orientation_rotation_and_scaling(tmp_path):
    for step, minutes in enumerate((720, 300, 90, 10)):
        time = TIME - timedelta(minutes=minutes)
        lon = 20 - 13.27 * minutes / 1440  # synodic rotation at 12° latitude (Howard et al. 1990)
        meta = AIA | ({"quality": 1 << 18} if step == 1 else {})
        disk(time, meta, 20, [(lon, 12, 60, 36, 800)], roll=7).save(tmp_path / f"aia{step}.fits")
    disk(time, HMI, -125, [(lon, 12, -48, 24, 300)], roll=180, scale=2.0).save(tmp_path / "hmi.fits")
    disk(TIME + timedelta(minutes=2), HMI, 0, []).save(tmp_path / "future.fits")
    main([str(tmp_path), "--position", "N12W20", "--time", "2014-05-10T02:00+02:00", "--out", str(tmp_path / "out")])

    with Source(tmp_path / "out") as source:
        aia, hmi = (source.frames(name, range(1)) for name in ("94", "magnetogram"))
    assert aia.present.all() and aia.flagged.tolist() == [[False, True, False, False]]
    assert hmi.present.tolist() == [[False, False, False, True]]
    for frame in aia.images[0]:  # 1.2″ a pixel, north on top, west to the right
        np.testing.assert_allclose(centroid(frame), [127.5 - 30, 127.5 + 50], atol=1.5)
    np.testing.assert_allclose(centroid(hmi.images[0, 3]), [127.5 - 20, 127.5 - 40], atol=1.5)
    assert np.median(aia.images) == round(255 * np.log10(10 / 0.1) / np.log10(800 / 0.1))
    assert np.median(hmi.images[0, 3]) == 64


def test_matches_registering_the_whole_disk_with_aiapy():
    image = disk(TIME, AIA, 20, [(-8, -5, 30, -50, 800), (-8, -5, -70, 20, 200)], roll=3, scale=0.61, size=4096)
    region = cutouts.region_at(-8, -5, TIME)
    whole = register(image, order=1, missing=0)
    x, y = (round(float(value) + 0.5) for value in whole.wcs.world_to_pixel(region))
    grey = 255 * np.log10(whole.data[y - 256 : y + 256, x - 256 : x + 256] / 2 / 0.1) / np.log10(8000)
    expected = Image.fromarray(grey[::-1].round().astype(np.uint8)).resize((256, 256), Image.Resampling.BICUBIC)
    assert np.abs(cutouts.cut_out(image, region, "94").astype(int) - np.asarray(expected)).max() <= 4


@pytest.mark.parametrize(("name", "channel"), [("aia_171_level1.fits", "171"), ("resampled_hmi.fits", "continuum")])
def test_real_maps(name, channel, tmp_path):
    path = get_test_filepath(name)
    time = sunpy.map.Map(path).date.utc.datetime + timedelta(minutes=10)
    arguments = [str(path), "--position", "S20E10", "--out", str(tmp_path / "out")]
    assert "Check --time" in refused(main, *arguments, "--time", "2020-01-01T00:00")
    main([*arguments, "--time", time.isoformat()])
    with Source(tmp_path / "out") as source:
        frames = source.frames(channel, range(1))
    assert frames.present[0, 3] and not frames.flagged.any() and 60 < frames.images[0, 3].mean() < 250
    assert "not empty" in refused(main, *arguments, "--time", time.isoformat())


def test_bad_input(tmp_path):
    (tmp_path / "broken.fits").write_text("not FITS")
    arguments = [tmp_path / "broken.fits", "--time", "2014-05-10T00:00", "--out", tmp_path / "out", "--position"]
    assert "N12W34" in refused(main, *arguments, "N12W134")
    assert "broken.fits" in refused(main, *arguments, "N12W34")
