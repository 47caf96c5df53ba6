"""The reports of many days, as two tables."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar, get_type_hints

import pandas as pd
from numpy.typing import ArrayLike

from data_prep.noaa.archive import events_name, gather, summary_name
from data_prep.noaa.events import Flare, read_events
from data_prep.noaa.latest import fetch_latest, in_feeds
from data_prep.noaa.summaries import Listing, read_summary
from data_prep.noaa.text import SYNTHETIC, read_report
from data_prep.plumbing.downloads import Damaged
from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.times import now

T = TypeVar("T")
DAY = timedelta(days=1)
HISTORY_DAYS = 15
SUMMARY_DAYS = 3  # an older listing no longer describes a region
FIRST_DAY = datetime(2002, 7, 1)  # from here on, all region numbers have five digits


@dataclass(frozen=True)
class Reports:
    regions: pd.DataFrame  # a row per region and summary, with the fields of `Listing`
    flares: pd.DataFrame  # a row per flare, with the fields of `Flare`
    summary_days: pd.DatetimeIndex  # the days whose summary was read
    event_days: pd.Series  # for each day whose events were read, the time until which they are known
    notes: list[str]
    synthetic: bool

    @classmethod
    def open(cls, noaa: str, first: datetime, last: datetime, cache: Path) -> "Reports":
        """All that `describe` needs from `first` to `last`, so the days before `first` too.

        `noaa` is a folder laid out as NOAA's archive, a URL, or `download`. Downloads are kept under `cache`.
        """
        return cls.open_for(noaa, as_times([*pd.date_range(first, last), last]), cache)

    @classmethod
    def open_for(cls, noaa: str, times: ArrayLike, cache: Path) -> "Reports":
        """Like `open`, but only the days that these times need."""
        # A flare that ends within the history may be listed on the day before it.
        event_days, summary_days = _days_up_to(times, HISTORY_DAYS + 1), _days_up_to(times, SUMMARY_DAYS)
        folder, notes = gather(noaa, event_days, summary_days, cache, needed=not all(map(in_feeds, event_days)))
        events = _read_days(read_events, {day: folder / events_name(day) for day in event_days}, notes)
        summaries = _read_days(read_summary, {day: folder / summary_name(day) for day in summary_days}, notes)
        paths = [*(folder / events_name(day) for day in events), *(folder / summary_name(day) for day in summaries)]
        unfinished = [day for day in event_days if day not in events or events[day].known_until < day + DAY]
        latest = fetch_latest(noaa, unfinished, [day for day in summary_days if day not in summaries])
        events, summaries = dict(sorted((events | latest.events).items())), summaries | latest.summaries
        notes += latest.notes
        notes += _missing("lists of events", event_days, events, lambda day: folder / events_name(day))
        notes += _missing("summaries", summary_days, summaries, lambda day: folder / summary_name(day))
        if not events and not summaries:
            example = summary_name(summary_days[-1] if summary_days else FIRST_DAY)
            failed = [note for note in notes if note.startswith(("Could not download", "Damaged"))]
            cause = failed[0] if failed else f"Check that it covers them, with files such as {example}."
            raise InputError(f"--noaa {noaa} gave no usable report for these dates. {cause}")
        return cls(
            regions=_table([listing for listings in summaries.values() for listing in listings], Listing),
            flares=_table([flare for day in events.values() for flare in day.flares], Flare),
            summary_days=as_times(list(summaries)),
            event_days=pd.Series(as_times([day.known_until for day in events.values()]), as_times(list(events))),
            notes=notes,
            synthetic=any(SYNTHETIC in read_report(path) for path in paths),
        )


def as_times(times: ArrayLike | Sequence[datetime]) -> pd.DatetimeIndex:
    """In UTC, and in the one unit that lets pandas join on them."""
    return pd.DatetimeIndex(pd.to_datetime(times, utc=True)).tz_localize(None).as_unit("ns")


def _days_up_to(times: ArrayLike, back: int) -> list[datetime]:
    """The day of each time and the `back` days before it, as far as reports can exist."""
    last_days = as_times(times).dropna().normalize().unique().to_pydatetime()
    days = {last - timedelta(days=k) for last in last_days for k in range(back + 1)}
    return sorted(day for day in days if FIRST_DAY <= day <= now())


def _read_days(read: Callable[[Path, datetime], T], paths: dict[datetime, Path], notes: list[str]) -> dict[datetime, T]:
    found = {}
    for day, path in paths.items():
        try:
            found[day] = read(path, day)
        except FileNotFoundError:
            pass
        except Damaged as cause:
            notes.append(f"Damaged, treated as missing: {path}: {cause}")
    return found


def _missing(kind: str, days: list[datetime], found: Container, path: Callable[[datetime], Path]) -> list[str]:
    """A line about the days without a file. Those with a damaged one have their own."""
    missing = [f"{day:%Y-%m-%d}" for day in days if day not in found and not path(day).exists()]
    if not missing:
        return []
    return [f"NOAA's {kind} are missing, so unknown, for {len(missing)} of {len(days)} days: {some(missing, 3)}"]


def _table(rows: list, row_type: type) -> pd.DataFrame:
    """With the right types even if there is no row."""
    types = {
        name: kind if kind in (str, float) else "datetime64[ns]" for name, kind in get_type_hints(row_type).items()
    }
    return pd.DataFrame(rows, columns=list(types)).astype(types)
