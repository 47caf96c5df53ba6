"""One day's list of solar events, and the X-ray flares in it."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from data_prep.noaa.text import full_number, read_report
from data_prep.plumbing.downloads import Damaged
from data_prep.samples import CLASS_EXPONENT, goes_flux

DATASET_FACTOR = 0.85  # SDOBenchmark's labels are the published flux divided by this
OLD_FACTOR = 0.7  # in what NOAA published from the satellites before GOES-16, and not since
GOES_16_SINCE = datetime(2019, 12, 9)  # when it became NOAA's primary satellite
EDITED_FOR = timedelta(days=3)
ROW_WIDTH = 80
NO_EVENTS = "NO EVENT REPORTS."

# A time may follow A (after), B (before) or U (uncertain). A plus marks NOAA's choice among several reports.
ROW = re.compile(
    r"\s*(?P<event>\d+)\s+(?P<chosen>\+\s*)?[ABU]?(?P<begin>\d{4}|/+)\s+[ABU]?(?P<peak>\d{4}|/+)\s+"
    r"[ABU]?(?P<end>\d{4}|/+)\s+(?P<observatory>\S+)\s+(?:\S\s+)?(?P<type>[A-Z]{3})\b(?P<rest>.*)"
)
REGION_COLUMN = 76


class Row(NamedTuple):
    """One observatory's report of an event."""

    event: str
    chosen: bool  # NOAA's choice among several reports
    begin: datetime | None
    peak: datetime | None
    end: datetime | None
    observatory: str
    type: str
    particulars: str
    region: str


class Flare(NamedTuple):
    region: str  # empty if NOAA named none
    begin: datetime
    peak: datetime | None
    end: datetime | None
    satellite: str
    published_flux: float  # W/m²
    peak_flux: float  # on the scale of the dataset's labels, whatever the satellite


@dataclass(frozen=True)
class EventList:
    flares: list[Flare]
    known_until: datetime  # the end of the day, unless the list was made earlier
    final: bool  # NOAA no longer edits it


def read_events(path: Path, day: datetime) -> EventList:
    """Raises Damaged unless the file is the whole list of that day."""
    text = read_report(path)
    header = re.search(rf"^:Created: (\d+ \w+ \d+ \d{{4}}) UT.*\n:Date: {day:%Y %m %d}", text, re.MULTILINE)
    if not header:
        raise Damaged("it is not that day's list of events")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith((":", "#"))]
    if not lines or not (text.endswith("\n") or len(lines[-1]) >= ROW_WIDTH or lines[-1] == NO_EVENTS):
        raise Damaged("it is cut off")
    try:
        created = datetime.strptime(header[1], "%Y %b %d %H%M")
        flares = flares_in(_rows(lines, day))
    except ValueError as error:
        raise Damaged(str(error)) from None
    return EventList(flares, min(created, day + timedelta(days=1)), final=created >= day + EDITED_FOR)


def _rows(lines: list[str], day: datetime) -> list[Row]:
    rows = []
    for line in lines:
        if row := ROW.fullmatch(line):
            begin = _next_time(row["begin"], day)
            peak, end = (_next_time(row[name], begin or day) for name in ("peak", "end"))
            report = row["observatory"], row["type"], row["rest"], _region(row)
            rows.append(Row(row["event"], bool(row["chosen"]), begin, peak, end, *report))
        elif "XRA" in line:
            raise ValueError(f"a flare's row is unreadable: '{line.strip()[:ROW_WIDTH]}'")
    return rows


def flares_in(rows: list[Row]) -> list[Flare]:
    """Raises ValueError if a flare has no class or time."""
    events: dict[str, list[Row]] = {}
    for row in rows:
        events.setdefault(row.event, []).append(row)
    flares = [flare for event in events.values() for flare in _flares_of_event(event)]
    return sorted(flares, key=lambda flare: flare.begin)


def _flares_of_event(event: list[Row]) -> list[Flare]:
    """Two satellites may report one flare. It counts once, as NOAA's choice if there is one."""
    flares: list[Flare] = []
    for row in sorted(event, key=lambda row: not row.chosen):
        if row.type == "XRA":
            flare = _flare(row, event)
            if not any(_overlap(flare, other) for other in flares):
                flares.append(flare)
    return flares


def _flare(row: Row, event: list[Row]) -> Flare:
    strength = re.search(r"(?:^|\s)([ABCMX])(\d+\.?\d*)", row.particulars)
    if not row.begin or not strength:
        raise ValueError(f"the flare of event {row.event} has no class or time")
    published = goes_flux(strength[1], strength[2])
    # The region may stand only on another row, such as the optical flare's. One that began later is hindsight.
    witnesses = [other for other in event if (other.begin or datetime.max) <= (row.end or row.begin)]
    region = next((each.region for each in [row, *witnesses] if each.region), "")
    flux = dataset_flux(published, row.observatory)
    return Flare(region, row.begin, row.peak, row.end, row.observatory, published, flux)


def class_name(published: float) -> str:
    """Such as M1.2."""
    letter = next((letter for letter in "XMCB" if published >= goes_flux(letter, "1")), "A")
    return f"{letter}{published / 10 ** CLASS_EXPONENT[letter]:.1f}"


def dataset_flux(published: float, satellite: str) -> float:
    number = re.fullmatch(r"G(\d+)", satellite)
    if number and int(number[1]) >= 16:
        published *= OLD_FACTOR
    return round(published / DATASET_FACTOR, 18)  # so that B8.5 is exactly 1e-6


def _next_time(hhmm: str, since: datetime) -> datetime | None:
    """The first such time of day from `since` on, because times wrap at midnight."""
    if not hhmm.isdigit():
        return None
    time_of_day = timedelta(hours=int(hhmm[:2]), minutes=int(hhmm[2:]))
    time = since.replace(hour=0, minute=0) + time_of_day
    return time if time >= since else time + timedelta(days=1)


def _region(row: re.Match[str]) -> str:
    """Long particulars push the number to the right."""
    number = re.search(r"\s(\d{3,5})\s*$", row[0])
    return full_number(int(number[1])) if number and number.end(1) > REGION_COLUMN else ""


def _overlap(one: Flare, other: Flare) -> bool:
    return one.begin <= (other.end or other.begin) and other.begin <= (one.end or one.begin)
