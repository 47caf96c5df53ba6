"""Synthetic reports in NOAA's format, to go with the demo images. Regions with stronger labels flare more."""

from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from data_prep.noaa.archive import events_name, summary_name
from data_prep.noaa.events import DATASET_FACTOR, EDITED_FOR, NO_EVENTS, REGION_COLUMN
from data_prep.noaa.reports import HISTORY_DAYS
from data_prep.noaa.text import SYNTHETIC
from data_prep.plumbing.errors import InputError
from data_prep.positions import LIMB, Position
from data_prep.samples import CLASS_EXPONENT
from data_prep.sources.dataset import Source

DAY = timedelta(days=1)
FLARE_MINUTES = (0, 6, 14)  # to its begin, peak and end
GROUPS = ("Axx Alpha", "Bxo Beta", "Cso Beta", "Dao Beta", "Dai Beta-Gamma", "Ekc Beta-Gamma", "Fkc Beta-Gamma-Delta")
SUMMARY = """\
:Product: {day:%m%d}SRS.txt
:Issued: {day:%Y %b %d} 0030 UTC
{mark}
I.  Regions with Sunspots.  Locations Valid at {eve:%d}/2400Z
Nmbr Location  Lo  Area  Z   LL   NN Mag Type
{rows}
IA. H-alpha Plages without Spots.  Locations Valid at {eve:%d}/2400Z {eve:%b}
Nmbr  Location  Lo
None
II. Regions Due to Return
Nmbr Lat    Lo
None
"""
EVENTS = """\
:Product: {day:%Y%m%d}events.txt
:Created: {created:%Y %b %d} 0357 UT
:Date: {day:%Y %m %d}
{mark}
#Event    Begin    Max       End  Obs  Q  Type  Loc/Frq   Particulars       Reg#

{rows}
"""


def generate_reports(dataset_root: Path, out: Path, seed: int = 0) -> None:
    """Write both reports for every day that the dataset's samples span. The flares reproduce its labels."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Give a new folder for the synthetic reports.")
    with Source(dataset_root, need_labels=True, need_images=False) as source:
        samples = source.samples
    rng = np.random.default_rng(seed)
    listings, flares = defaultdict(list), defaultdict(list)
    for region, own in samples.groupby("region"):
        number, log_flux = int(region) % 10_000, np.log10(own.peak_flux.clip(lower=1e-7)).mean()
        seen = Position(rng.uniform(-50, 10), rng.uniform(-25, 25), own.end.min())
        days = pd.date_range(own.end.min().normalize() - 5 * DAY, periods=16)
        days = [day for day in days if abs(seen.at(day).longitude) <= LIMB]
        for day in days:
            listings[day].append(_listing_row(number, seen.at(day), log_flux + rng.normal(0, 0.5)))
        for begin, flux in _flares(own, days, log_flux, rng):
            flares[begin.normalize()].append((begin, flux, number))
    for day in pd.date_range(samples.end.min().normalize() - (HISTORY_DAYS + 1) * DAY, samples.end.max() + DAY):
        rows = "\n".join(listings[day]) or "None"
        _write(out / summary_name(day), SUMMARY.format(day=day, eve=day - DAY, mark=SYNTHETIC, rows=rows))
        rows = "\n\n".join(_flare_row(event, *flare) for event, flare in enumerate(sorted(flares[day]), 1)) or NO_EVENTS
        _write(out / events_name(day), EVENTS.format(day=day, created=day + EDITED_FOR, mark=SYNTHETIC, rows=rows))


def _flares(
    samples: pd.DataFrame, days: list[pd.Timestamp], log_flux: float, rng: np.random.Generator
) -> list[tuple[pd.Timestamp, float]]:
    """The begin and flux of one flare in each sample's window, and of about one a day outside them."""
    flares = [(row.end + DAY / 2, row.peak_flux) for row in samples.itertuples() if row.peak_flux >= 1e-7]
    for day in days:
        for minutes in rng.integers(1440, size=rng.poisson(1)):
            begin = day + timedelta(minutes=int(minutes))
            if not (begin - samples.end).between(-DAY / 24, DAY).any():
                flares.append((begin, 10 ** np.clip(log_flux + rng.normal(-0.3, 0.6), -7, -3.5)))
    return flares


def _listing_row(number: int, position: Position, log_flux: float) -> str:
    size = int(np.clip(2.2 * (log_flux + 7), 0, len(GROUPS) - 1))
    mcintosh, hale = GROUPS[size].split()
    return f"{number:04} {position}   000  {10 * 2**size:04} {mcintosh}  {1 + 2 * size:02}   {1 + size**2:02} {hale}"


def _flare_row(event: int, begin: datetime, flux: float, number: int) -> str:
    mantissa, exponent = f"{flux * DATASET_FACTOR:.1e}".split("e")
    letter = next(letter for letter, power in CLASS_EXPONENT.items() if power == int(exponent))
    first, peak, end = (f"{begin + timedelta(minutes=minutes):%H%M}" for minutes in FLARE_MINUTES)
    row = f"{10 * event:4}       {first}   {peak}      {end}  G15  5   XRA  1-8A      {letter}{mantissa}"
    return f"{row:{REGION_COLUMN}}{number:04}"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="ascii")
