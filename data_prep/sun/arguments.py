"""The arguments that data_prep.sun and flarebench.forecast share: when, which regions, and from where."""

import argparse
import re
from datetime import date, datetime, time, timedelta

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import user_path
from data_prep.plumbing.times import now, time_argument

NO_IMAGES = "none"


def add_arguments(parser: argparse.ArgumentParser, need_time: bool) -> None:
    opens = "when the 24-hour window opens, such as 2024-05-09T12:00 (UTC)"
    default = "" if need_time else " (default: the last full hour)"
    parser.add_argument("--time", type=time_argument, required=need_time, help=opens + default)
    parser.add_argument("--until", type=last_time, help="repeat daily at the same hour, up to this date or time")
    parser.add_argument(
        "--region", type=region, action="append", default=[], help="NOAA's number, such as 13664 (default: all)"
    )
    parser.add_argument(
        "--noaa", default="download", help="NOAA's daily reports: a folder or a URL (default: download)"
    )
    parser.add_argument("--images", help=f"AIA and HMI files: a folder, a URL, or {NO_IMAGES} (default: download)")
    parser.add_argument("--raw", type=user_path, default="data/raw", help="keeps downloads (default: %(default)s)")


def last_time(text: str) -> datetime:
    """A date alone includes that day, whatever the hour of --time."""
    try:
        return datetime.combine(date.fromisoformat(text), time.max)
    except ValueError:
        return time_argument(text)


def region(text: str) -> int:
    number = re.fullmatch(r"(?:AR|NOAA)? ?(1?\d{4})", text.strip(), re.IGNORECASE)
    if not number:
        raise argparse.ArgumentTypeError(f"'{text}' is not NOAA's number of a region. Write it like 13664.")
    return int(number[1])


def daily_times(first: datetime | None, last: datetime | None) -> list[datetime]:
    """Up to the present at most."""
    from data_prep.noaa.reports import FIRST_DAY

    if last and not first:
        raise InputError("--until needs a first time. Add --time.")
    first = (first or now().replace(minute=0, second=0)).replace(microsecond=0)
    if not FIRST_DAY <= first <= now():
        raise InputError(
            f"--time {first:%Y-%m-%d %H:%M} is out of range. "
            f"Give a time from {FIRST_DAY:%Y-%m-%d} to the present, which is {now():%Y-%m-%d %H:%M} UTC."
        )
    if last and last < first:
        raise InputError("--until is before --time. Give a later date.")
    days = (min(last or first, now()) - first).days
    return [first + timedelta(days=day) for day in range(days + 1)]
