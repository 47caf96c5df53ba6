"""One day's Solar Region Summary (SRS)."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from data_prep.noaa.text import full_number, read_report
from data_prep.plumbing.downloads import Damaged

SPOTLESS = "spotless"  # in place of both classes
ISSUED_AFTER = timedelta(minutes=30)  # midnight, as a rule
SECTIONS = re.compile(r"^I\..*\n.*\n(?P<spots>(?:.*\n)*?)IA\..*\n.*\n(?P<plages>(?:.*\n)*?)II\.", re.MULTILINE)
PLACE = r"(?P<number>\d+) +(?P<north>[NS]\d\d)(?P<west>[EW]\d+) +-?\d+"
GROUP = r" +(?P<area>\d+) +(?P<mcintosh>[A-Z]{3}) +(?P<extent>\d+) +(?P<spots>\d+) +(?P<hale>[A-Z][A-Z-]*)"
LAST_LINE = re.compile(r"None|NNNN|\d+ +[NS]\d+ +\d{3}", re.IGNORECASE)


class Listing(NamedTuple):
    """A region as one summary lists it."""

    region: str
    issued: datetime
    day: datetime  # the position holds at 00:00 of it
    longitude: float
    latitude: float
    mcintosh: str = SPOTLESS
    hale: str = SPOTLESS
    area: float = 0  # millionths of the hemisphere
    extent: float = 0  # degrees of longitude
    spots: float = 0


def issue_time(text: str) -> datetime:
    issued = re.search(r"^:Issued: (\d+ \w+ \d+ \d{4}) UT", text, re.MULTILINE | re.IGNORECASE)
    try:
        return datetime.strptime(issued[1] if issued else "", "%Y %b %d %H%M")
    except ValueError:
        raise Damaged("it is not a region summary") from None


def check_summary(path: Path, day: datetime) -> None:
    """Raises Damaged unless the file is the whole summary of that day."""
    text = read_report(path)
    if issue_time(text).date() != day.date():
        raise Damaged("it is not that day's region summary")
    last_section = re.search(r"^II\..*\n.*\n.", text, re.MULTILINE)
    if not last_section or not (text.endswith("\n") or LAST_LINE.fullmatch(text.splitlines()[-1].strip())):
        raise Damaged("it is cut off")


def read_summary(path: Path, day: datetime) -> list[Listing]:
    """The regions with spots (section I) and without (IA). sunpy reads these too, but a plain install lacks it."""
    check_summary(path, day)
    text = read_report(path).upper()
    sections = SECTIONS.search(text)
    if not sections:
        raise Damaged("its tables are malformed")
    rows = _rows(sections["spots"], PLACE + GROUP) + _rows(sections["plages"], PLACE)
    return [_listing(row, issue_time(text), day) for row in rows]


def _rows(section: str, pattern: str) -> list[dict[str, str]]:
    rows = []
    for line in map(str.strip, section.splitlines()):
        if row := re.fullmatch(pattern, line):
            rows.append(row.groupdict())
        elif re.match(r"\d+ +[NS]\d", line):  # a forecaster's slip, such as an empty cell; other lines are remarks
            raise Damaged("its tables are malformed")
    return rows


def _listing(row: dict[str, str], issued: datetime, day: datetime) -> Listing:
    longitude = float(row["west"].replace("W", "+").replace("E", "-"))
    latitude = float(row["north"].replace("N", "+").replace("S", "-"))
    where = full_number(int(row["number"])), issued, day, longitude, latitude
    if "spots" not in row:
        return Listing(*where)
    sizes = (float(row[name]) for name in ("area", "extent", "spots"))
    return Listing(*where, row["mcintosh"].capitalize(), row["hale"].title(), *sizes)
