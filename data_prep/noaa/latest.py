"""The last days, which NOAA's archive doesn't have yet, from the feeds of its Space Weather Prediction Center."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from data_prep.noaa.events import EventList, Row, flares_in
from data_prep.noaa.summaries import ISSUED_AFTER, Listing, issue_time, read_summary
from data_prep.noaa.text import full_number, read_report
from data_prep.plumbing.downloads import Damaged, Unreachable, download, is_url
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.times import now, utc

T = TypeVar("T")
SWPC_URL = "https://services.swpc.noaa.gov"
DAY = timedelta(days=1)
REACH = 30 * DAY
HALE = {"A": "Alpha", "B": "Beta", "G": "Gamma", "D": "Delta"}


@dataclass
class Latest:
    events: dict[datetime, EventList] = field(default_factory=dict)
    summaries: dict[datetime, list[Listing]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unreachable: bool = False


def in_feeds(day: datetime) -> bool:
    return day > now() - REACH


def fetch_latest(noaa: str, event_days: list[datetime], summary_days: list[datetime]) -> Latest:
    """Those of the days that the feeds have. They change by the minute, so nothing is cached."""
    url, latest = SWPC_URL if noaa == "download" else noaa.rstrip("/"), Latest()

    def fetch(name: str, read: Callable[[Path], dict[datetime, T]], days: list[datetime]) -> dict[datetime, T]:
        if latest.unreachable or not is_url(url) or not any(map(in_feeds, days)):
            return {}
        with tempfile.TemporaryDirectory() as folder:
            try:
                download(f"{url}/{name}", Path(folder, "feed"), read)
            except InputError as error:
                latest.notes.append(str(error))
                latest.unreachable = isinstance(error, Unreachable)
                return {}
            return {day: found for day, found in read(Path(folder, "feed")).items() if day in days}

    latest.summaries = fetch("text/srs.txt", read_todays_summary, summary_days)
    earlier = [day for day in summary_days if day not in latest.summaries]
    latest.summaries |= fetch("json/solar_regions.json", read_region_feed, earlier)
    latest.events = fetch("json/edited_events.json", read_event_feed, event_days)
    return latest


def read_todays_summary(path: Path) -> dict[datetime, list[Listing]]:
    day = _midnight(issue_time(read_report(path)))
    return {day: read_summary(path, day)}


def read_region_feed(path: Path) -> dict[datetime, list[Listing]]:
    """A day without any region leaves no trace in this feed, so it stays unknown."""
    summaries: dict[datetime, list[Listing]] = {}
    for listing in _read_feed(path, _listing):
        if listing and listing.issued <= now():
            summaries.setdefault(listing.day, []).append(listing)
    return summaries


def read_event_feed(path: Path) -> dict[datetime, EventList]:
    """Its first day may be partial, so that is left out."""
    rows: dict[datetime, list[Row]] = {}
    for row in _read_feed(path, _row):
        if row.begin:
            rows.setdefault(_midnight(row.begin), []).append(row)
    lists, day = {}, min(rows, default=now()) + DAY
    while day <= now():
        try:
            lists[day] = EventList(flares_in(rows.get(day, [])), min(now(), day + DAY), final=False)
        except ValueError as error:
            raise Damaged(str(error)) from None
        day += DAY
    return lists


def _read_feed(path: Path, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    try:
        return [parse(record) for record in json.loads(path.read_bytes())]
    except (ValueError, LookupError, TypeError):
        raise Damaged("it is not the list that this feed should hold") from None


def _listing(record: dict[str, Any]) -> Listing | None:
    if None in (record["region"], record["longitude"], record["latitude"]):
        return None
    day = utc(record["observed_date"]) + DAY  # positions hold at the end of the day of observation
    west = -float(record["longitude"])  # this feed counts east as positive
    where = full_number(int(record["region"])), day + ISSUED_AFTER, day, west, float(record["latitude"])
    if not record["spot_class"]:
        return Listing(*where)
    hale = "-".join(HALE[letter] for letter in record["mag_class"] or "")
    sizes = (float(record[name] or 0) for name in ("area", "extent", "number_spots"))
    return Listing(*where, record["spot_class"].capitalize(), hale, *sizes)


def _row(record: dict[str, Any]) -> Row:
    begin, peak, end = (
        record[f"{name}_datetime"] and utc(record[f"{name}_datetime"]) for name in ("begin", "max", "end")
    )
    particulars = record["particulars1"] or ""
    return Row(
        event=str(record["bin"]),
        chosen=record.get("status_text") == "+",
        begin=begin,
        peak=peak,
        end=end,
        observatory=record["observatory"],
        type=record["type"] if particulars else "",  # a flare that is still rising has no class yet
        particulars=particulars,
        region=full_number(int(record["region"])) if record["region"] else "",
    )


def _midnight(time: datetime) -> datetime:
    return datetime(time.year, time.month, time.day)
