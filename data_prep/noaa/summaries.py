"""One day's Solar Region Summary (SRS)."""

import re
import warnings
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from data_prep.noaa.text import full_number, read_report
from data_prep.plumbing.downloads import Damaged

SPOTLESS = "spotless"  # in place of both classes
CLASSES = re.compile(r"[a-z]{3} [a-z][a-z-]*", re.IGNORECASE)
LAST_LINE = re.compile(r"None|NNNN|\d+ +[NS]\d+ +\d{3}", re.IGNORECASE)


class Listing(NamedTuple):
    """A region as one summary lists it."""

    region: str
    issued: datetime
    day: datetime  # the position holds at 00:00 of it
    longitude: float
    latitude: float
    mcintosh: str
    hale: str
    area: float  # millionths of the hemisphere
    extent: float  # degrees of longitude
    spots: float


def check_summary(path: Path, day: datetime) -> None:
    """Raises Damaged unless the file is the whole summary of that day."""
    text = read_report(path)
    if not re.search(rf"^:Issued: {day:%Y %b %d} ", text, re.MULTILINE | re.IGNORECASE):
        raise Damaged("it is not that day's region summary")
    last_section = re.search(r"^II\..*\n.*\n.", text, re.MULTILINE)
    if not last_section or not (text.endswith("\n") or LAST_LINE.fullmatch(text.splitlines()[-1].strip())):
        raise Damaged("it is cut off")


def read_summary(path: Path, day: datetime) -> list[Listing]:
    """The regions with spots (section I) and without (IA)."""
    from sunpy.io.special.srs import read_srs

    check_summary(path, day)
    try:
        with warnings.catch_warnings(action="ignore"):
            table = read_srs(path)
        return [_listing(row, table.meta["issued"], day) for row in table if row["ID"] in ("I", "IA")]
    except (ValueError, LookupError, TypeError, AttributeError):  # a forecaster's slip, such as an empty cell
        raise Damaged("its tables are malformed") from None


def _listing(row: dict, issued: datetime, day: datetime) -> Listing:
    where = full_number(int(row["Number"])), issued, day, float(row["Longitude"].value), float(row["Latitude"].value)
    if row["ID"] == "IA":
        return Listing(*where, SPOTLESS, SPOTLESS, area=0, extent=0, spots=0)
    if not CLASSES.fullmatch(f"{row['Z']} {row['Mag Type']}"):
        raise ValueError("no McIntosh and Hale class")
    return Listing(
        *where,
        mcintosh=row["Z"].capitalize(),
        hale=row["Mag Type"].title(),
        area=float(row["Area"].value),
        extent=float(row["Longitudinal Extent"].value),
        spots=float(row["Number of Sunspots"]),
    )
