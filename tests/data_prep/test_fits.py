from datetime import datetime, timedelta

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from aiapy.calibrate import register
from astropy.io import fits
from PIL import Image
from sunpy.coordinates import HeliographicStonyhurst, propagate_with_solar_surface
from sunpy.data.test import get_test_filepath

from data_prep.fits import main
from data_prep.positions import Position
from data_prep.sources.cutouts import Disk
from data_prep.sources.dataset import Source
from data_prep.sources.headers import Unusable
from tests.data_prep.sdo_files import AIA, HMI, centroid, disk, on_sun
from tests.helpers import refused

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
TIME = datetime(2014, 5, 10)
GREY_OF_10 = round(255 * np.log10(10 / 0.1) / np.log10(800 / 0.1))  # DN/s, in 94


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
    assert np.median(aia.images) == GREY_OF_10
    assert np.median(hmi.images[0, 3]) == 64


def test_matches_registering_the_whole_disk_with_aiapy(tmp_path):
    image = disk(TIME, AIA, 20, [(-8, -5, 30, -50, 800), (-8, -5, -70, 20, 200)], roll=3, scale=0.61, size=4096)
    image.save(tmp_path / "aia.fits")
    whole = register(image, order=1, missing=0)
    x, y = (round(float(value) + 0.5) for value in whole.wcs.world_to_pixel(on_sun(-8, -5, TIME)))
    grey = 255 * np.log10(whole.data[y - 256 : y + 256, x - 256 : x + 256] / 2 / 0.1) / np.log10(8000)
    expected = Image.fromarray(grey[::-1].round().astype(np.uint8)).resize((256, 256), Image.Resampling.BICUBIC)
    ours = Disk(tmp_path / "aia.fits").cut_out(Position(-8, -5, TIME))
    assert np.abs(ours.astype(int) - np.asarray(expected)).max() <= 4


@pytest.mark.parametrize("latitude", [0, -15, 40])
def test_rotation_matches_sunpy(latitude):
    later = TIME + timedelta(days=2)
    with propagate_with_solar_surface():
        expected = on_sun(-30, latitude, TIME).transform_to(HeliographicStonyhurst(obstime=later))
    assert Position(-30, latitude, TIME).at(later).longitude == pytest.approx(expected.lon.deg, abs=0.1)


def saved(path, meta=AIA, background=20, **options):
    disk(TIME - timedelta(minutes=10), meta, background, [], **options).save(path)
    return path


def command(*files, out, position="N12W20"):
    return [*map(str, files), "--position", position, "--time", TIME.isoformat(), "--out", str(out)]


@pytest.mark.parametrize("unit", [{"bunit": "DN / s"}, {"bunit": "ct/s"}, {"bunit": "DN s-1"}, {"pixlunit": "DN/s"}])
def test_rates_give_the_same_frame_as_counts(unit, tmp_path):
    counts = Disk(saved(tmp_path / "counts.fits", AIA | {"bunit": "DN"}, 20))
    rates = Disk(saved(tmp_path / "rates.fits", AIA | unit, 10))
    np.testing.assert_array_equal(rates.cut_out(Position(0, 0, TIME)), counts.cut_out(Position(0, 0, TIME)))


@pytest.mark.parametrize("meta", [{"exptime": 0.0}, {"img_type": "DARK"}, {"acs_eclp": "YES"}])
def test_frames_without_the_sun_are_flagged(meta, tmp_path, capsys):
    main(command(saved(tmp_path / "a.fits", AIA | meta), out=tmp_path / "out"))
    assert f"{next(iter(meta)).upper()} is" in capsys.readouterr().out
    with Source(tmp_path / "out") as source:
        assert source.frames("94", range(1)).flagged[0, 3]


def test_each_region_fails_alone(tmp_path):
    whole, part = Disk(saved(tmp_path / "whole.fits")), Disk(saved(tmp_path / "part.fits", size=200))
    for file in tmp_path.iterdir():
        file.unlink()
    for image, region, reason in [
        (whole, Position(80, 10, TIME - timedelta(days=5)), "behind the limb, at N10W146"),
        (whole, Position(0, 10, TIME - timedelta(days=27)), "behind the limb"),
        (part, Position(14, 0, TIME), r"covers only \d\d%"),
        (part, Position(-60, 0, TIME), "outside"),
    ]:
        with pytest.raises(Unusable, match=reason):
            image.cut_out(region)
    for image, longitude in [(whole, -90), (whole, 90), (part, 0)]:
        assert (image.cut_out(Position(longitude, 0, TIME)) == GREY_OF_10).all()


def test_each_file_fails_alone(tmp_path, capsys):
    good = saved(tmp_path / "good.fits")
    pixels, header = fits.getdata(good, header=True)
    (tmp_path / "cut.fits").write_bytes(good.read_bytes()[:100_000])
    (tmp_path / "text.fits").write_text("not FITS")
    fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(pixels)]).writeto(tmp_path / "as-is.fits")
    fits.writeto(tmp_path / "a.spikes.fits", np.zeros((3, 500), np.int32))
    fits.PrimaryHDU().writeto(tmp_path / "empty.fits")
    fits.writeto(tmp_path / "holes.fits", np.where(np.arange(1024) % 2, pixels, np.nan), header)
    saved(tmp_path / "sharp.fits", HMI | {"harpnum": 7, "content": "HMI observable"})
    saved(tmp_path / "coarse.fits", scale=19, size=128)
    saved(tmp_path / "1600.fits", AIA | {"wavelnth": 1600})
    saved(tmp_path / "photons.fits", AIA | {"bunit": "ph / s"})
    saved(tmp_path / "tesla.fits", HMI | {"bunit": "T"})
    reasons = {"cut": "damaged", "text": "damaged", "as-is": "no solar coordinates", "a.spikes": "spikes"}
    reasons |= {"empty": "no image", "holes": "covers only", "sharp": "SHARP", "coarse": "19.0″"}
    reasons |= {"1600": "ten channels", "photons": "not DN", "tesla": "not gauss"}
    main(command(tmp_path, out=tmp_path / "out"))
    lines = dict(line.split(".fits: ") for line in capsys.readouterr().out.splitlines())
    assert lines.pop("good") == "2014-05-09T235000__94.jpg"
    assert lines.keys() == reasons.keys() and all(reasons[name] in lines[name] for name in lines)
    message = refused(main, *command(tmp_path / "sharp.fits", out=tmp_path / "other"))
    assert "SHARP" in message and "--time" not in message and not (tmp_path / "other").exists()


def test_compressed_files(tmp_path):
    pixels, header = fits.getdata(saved(tmp_path / "a.fits"), header=True)
    for suffix in ("gz", "fz"):
        (tmp_path / suffix).mkdir()
    fits.writeto(tmp_path / "gz/a.fits.gz", pixels, header)
    fits.CompImageHDU(pixels.astype(np.int16), header).writeto(tmp_path / "fz/a.FITS.fz")
    for suffix in ("gz", "fz"):
        main(command(tmp_path / suffix, out=tmp_path / f"from-{suffix}"))
        with Source(tmp_path / f"from-{suffix}") as source:
            assert (source.frames("94", range(1)).images[0, 3] == GREY_OF_10).all()


def test_bad_input(tmp_path):
    file, out = saved(tmp_path / "a.fits"), tmp_path / "out"
    assert "N12W34" in refused(main, *command(file, out=out, position="N12W134"))
    assert "behind the limb" in refused(main, *command(file, out=out, position="N10W80"), "--seen", "2014-05-09")
    assert "Check --time" in refused(main, *command(file, out=out), "--time", "2014-05-10T01:00")
    assert "does not exist" in refused(main, *command(file, tmp_path / "b.fits", out=out))
    assert "not empty" in refused(main, *command(file, out=tmp_path))


def test_real_synoptic_files(real_tree, tmp_path, capsys):
    folder = real_tree.parent / "sdo"
    main([str(folder), "--position", "S15W20", "--time", "2024-10-04T16:28", "--out", str(tmp_path / "aia")])
    assert "0094-damaged.fits: skipped, it is damaged" in capsys.readouterr().out
    with Source(tmp_path / "aia") as source:
        assert source.channels == ("131", "171", "304", "1700")
        assert not source.frames("171", range(1)).flagged.any()

    counts, region = folder / "AIAsynoptic0171.fits", Position(20, -15, datetime(2024, 10, 4, 16, 28))
    image = sunpy.map.Map(counts)
    (image * (1 * u.DN) / image.exposure_time).save(tmp_path / "rates.fits")
    np.testing.assert_allclose(Disk(tmp_path / "rates.fits").cut_out(region), Disk(counts).cut_out(region), atol=1)

    magnetogram = Disk(folder / "hmi.M_720s_nrt.20190116_140000_TAI.fits")
    assert (magnetogram.cut_out(Position(90, 0, magnetogram.time))[:, -100:] == 128).all()  # the dataset's sky


def test_a_cut_out_matches_a_frame_of_the_dataset(real_tree, tmp_path):
    """sunpy's continuum image is 82 minutes from this frame. Its 21″ pixels show the limb, but no spots."""
    coarse = sunpy.map.Map(get_test_filepath("resampled_hmi.fits"))
    coarse.resample([1024, 1024] * u.pix).save(tmp_path / "hmi.fits")
    image = Disk(tmp_path / "hmi.fits")
    ours = image.cut_out(Position(79, -10, image.time))
    with Image.open(next(real_tree.glob("training/11982/*/2014-03-01T012300__continuum.jpg"))) as frame:
        theirs = np.asarray(frame)
    assert np.median(ours[ours > 60]) == pytest.approx(np.median(theirs[theirs > 60]), abs=3)
    assert ((ours > 60) == (theirs > 60)).mean() > 0.95
