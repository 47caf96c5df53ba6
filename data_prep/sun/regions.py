"""Which regions are on the Sun when a forecast window opens, and which flare the window then held."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from data_prep.noaa import Reports
from data_prep.noaa.reports import DAY, SUMMARY_DAYS, as_times
from data_prep.noaa.summaries import ISSUED_AFTER
from data_prep.noaa.text import full_number
from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.times import now
from data_prep.positions import rotation_rate
from data_prep.samples import NO_FLARE

DISK = "disk"  # in place of a region's number
WINDOW = DAY
FURTHEST_WEST = 105  # degrees: where a day's rotation carries a region that is listed on the limb
STILL_OPEN, NO_EVENTS = "the window is still open", "NOAA's list of events is missing"


def open_reports(noaa: str, times: Sequence[datetime], cache: Path) -> Reports:
    """For the forecasts at these daily times, and their outcomes. Refuses if none has a summary."""
    reports = Reports.open(noaa, times[0], times[-1] + WINDOW, cache)
    if summary_times(reports, times).isna().all():
        raise InputError(
            f"--noaa {noaa} has no region summary from the {SUMMARY_DAYS} days before {times[-1]:%Y-%m-%d %H:%M}. "
            f"Give other reports, or another --time. {' '.join(reports.notes[:3])}".strip()
        )
    return reports


def summary_times(reports: Reports, times: ArrayLike | Sequence[datetime]) -> pd.Series:
    """For each time, when the latest summary before it was issued. NaT if none is recent."""
    asked = pd.DataFrame({"time": as_times(times)})
    listed = reports.regions.groupby("day").issued.first().reindex(reports.summary_days.sort_values())
    # A summary that lists no region has no row to carry its time.
    issued = listed.fillna(listed.index.to_series() + ISSUED_AFTER).to_frame().reset_index(drop=True)
    latest = pd.merge_asof(
        asked, issued, left_on="time", right_on="issued", allow_exact_matches=False, tolerance=SUMMARY_DAYS * DAY
    )
    return latest.set_index("time").issued


def regions_at(reports: Reports, times: ArrayLike | Sequence[datetime]) -> pd.DataFrame:
    """A row for each time and each region of its latest summary, with or without spots, rotated to that time."""
    rows = summary_times(reports, times).dropna().reset_index().merge(reports.regions, on="issued")
    rows["longitude"] += rotation_rate(rows.latitude) * ((rows.time - rows.day) / DAY)
    rows = rows[rows.longitude <= FURTHEST_WEST].drop_duplicates(["time", "region"])
    return rows.drop(columns="day").sort_values(["time", "region"], ignore_index=True)


def choose_regions(rows: pd.DataFrame, numbers: Sequence[int]) -> pd.DataFrame:
    """The rows of these regions, or all if there is no number."""
    wanted = {full_number(number) for number in numbers}
    if absent := sorted(wanted - set(rows.region)):
        listed = some(sorted(set(rows.region)), 20) or "none"
        raise InputError(f"NOAA doesn't list region {some(absent)} at that time. It lists: {listed}. Check --time.")
    return rows[rows.region.isin(wanted)].reset_index(drop=True) if wanted else rows


def outcomes(reports: Reports, regions: ArrayLike, times: ArrayLike) -> pd.DataFrame:
    """The strongest flare of each region, or of `DISK`, that peaks in the 24 hours from its time.

    `peak_flux` is on the dataset's scale, and `published_flux` on NOAA's. Where they are NaN, `unlabelled` says why.
    """
    asked = pd.DataFrame({"region": np.asarray(regions, dtype=str), "time": as_times(times)})
    flares = pd.concat([reports.flares, reports.flares.assign(region=DISK)])
    flares["peak"] = flares.peak.fillna(flares.begin)
    # A window lies on two days, so joining by day spares pairing each time with every flare.
    by_day = pd.concat(asked.reset_index().assign(day=asked.time.dt.normalize() + k * DAY) for k in (0, 1))
    pairs = by_day.merge(flares.assign(day=flares.peak.dt.normalize()), on=["region", "day"])
    inside = pairs[pairs.peak.between(pairs.time, pairs.time + WINDOW, inclusive="left")]
    table = inside.groupby("index")[["peak_flux", "published_flux"]].max().reindex(asked.index, fill_value=NO_FLARE)
    known = _events_known(reports, asked.time)
    reason = np.where(asked.time + WINDOW > now(), STILL_OPEN, NO_EVENTS)
    return table.where(known).assign(unlabelled=np.where(known, "", reason))


def _events_known(reports: Reports, opens: pd.Series) -> pd.Series:
    midnight, closes = opens.dt.normalize() + DAY, opens + WINDOW
    first, second = (reports.event_days.reindex(day).to_numpy() for day in (midnight - DAY, midnight))
    return (midnight <= first) & ((closes == midnight) | (closes <= second))
