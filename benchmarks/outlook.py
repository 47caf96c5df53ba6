"""flarebench.forecast, once its files are local: ten regions with images, and a year from the reports alone."""

import warnings
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from benchmarks.measure import command, isolated, timed
from data_prep.demo.reports import EVENTS, SUMMARY
from data_prep.noaa.archive import events_name, summary_name
from data_prep.sun.names import archived_slots
from flarebench.outlook.weights import SHIPPED, Weights

FIRST, LAST = datetime(2014, 1, 1, 12), datetime(2014, 12, 31, 12)
PLACES = [(-72 + 15 * k, 15 * (-1) ** k) for k in range(10)]
DAY = timedelta(days=1)
INSTRUMENTS = {
    "AIA": {"instrume": "AIA_4", "waveunit": "angstrom", "exptime": 2, "acs_mode": "SCIENCE", "acs_sunp": "YES"},
    "HMI": {"instrume": "HMI_FRONT2", "content": "MAGNETOGRAM", "bunit": "G"},
}


def _write_reports(root):
    """Ten regions a day, each with a flare: busier than any real year."""
    for day in pd.date_range(FIRST.date() - 17 * DAY, LAST + DAY):
        numbers = [1000 + (day - datetime(2013, 12, 1)).days + k for k in range(10)]
        places = [f"{'NS'[north < 0]}{abs(north)}{'WE'[west < 0]}{abs(west):02}" for west, north in PLACES]
        groups = [f"{n} {place} 000 0100 Dao 08 10 Beta" for n, place in zip(numbers, places, strict=True)]
        flares = [
            f"{k} 1{k}00 1{k}05 1{k}10 G15 5 XRA 1-8A {'BCM'[n % 3]}2.0".ljust(76) + str(n)
            for k, n in enumerate(numbers)
        ]
        texts = {
            summary_name(day): SUMMARY.format(day=day, eve=day - DAY, mark="#", rows="\n".join(groups)),
            events_name(day): EVENTS.format(day=day, created=day + 3 * DAY, mark="#", rows="\n".join(flares)),
        }
        for name, text in texts.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)


def _write_disks(root):
    """Noise, at the archives' size and compression."""
    import astropy.units as u
    import sunpy.map
    from astropy.coordinates import SkyCoord
    from astropy.io import fits

    root.mkdir()
    for slot in archived_slots(LAST, Weights.read(SHIPPED).image_channels):
        centre = SkyCoord(0 * u.arcsec, 0 * u.arcsec, frame="helioprojective", observer="earth", obstime=slot.time)
        header = sunpy.map.make_fitswcs_header((1024, 1024), centre, scale=[2.4, 2.4] * u.arcsec / u.pix)
        header |= INSTRUMENTS[slot.instrument] | {"wavelnth": int(slot.channel) if slot.channel.isdigit() else 6173}
        pixels = np.random.default_rng(0).integers(400, 700, (1024, 1024), np.int32)
        with warnings.catch_warnings(action="ignore"):
            sunpy.map.Map(pixels, header).save(root / slot.names()[0].rpartition("/")[2], hdu_type=fits.CompImageHDU)


def _plain_cuts(root):
    """Only the frames, by sunpy's usual way: read a file, and reproject it to each region."""
    import astropy.units as u
    import sunpy.map
    from astropy.coordinates import SkyCoord

    def cut_all():
        for path in root.iterdir():
            disk = sunpy.map.Map(path)
            for west, north in PLACES:
                place = SkyCoord(west * u.deg, north * u.deg, frame="heliographic_stonyhurst", obstime=disk.date)
                centre = place.transform_to(disk.coordinate_frame)
                frame = sunpy.map.make_fitswcs_header((512, 512), centre, scale=[0.6, 0.6] * u.arcsec / u.pix)
                disk.reproject_to(frame, roundtrip_coords=False)

    with warnings.catch_warnings(action="ignore"):
        return timed(cut_all)


def report(bench):
    noaa, disks = bench.work / "outlook-noaa", bench.work / "outlook-disks"
    _write_reports(noaa)
    _write_disks(disks)
    forecast = "flarebench.forecast", "--noaa", noaa, "--out", bench.work / "outlook"
    day = command(*forecast, "--time", LAST, "--images", "none")
    year = command(*forecast, "--time", FIRST, "--until", LAST, "--images", "none")
    yield f"forecast from the reports: a day {day}; a year {year}, {year.seconds / day.seconds:.1f}× a day"
    ours, plain = command(*forecast, "--time", LAST, "--images", disks), isolated(_plain_cuts, disks)
    yield f"forecast of ten regions with images: {ours}; plain cut-outs take {plain / ours.seconds:.1f}× that"
