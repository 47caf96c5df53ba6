"""Where a day's reports lie: in a folder laid out as NOAA's archive, which may be the cache of a server."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

import xxhash
from filelock import FileLock

from data_prep.noaa.events import read_events
from data_prep.noaa.summaries import check_summary
from data_prep.plumbing.downloads import Damaged, NotOnServer, download
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import user_path

NOAA_URL = "https://www.ngdc.noaa.gov/stp/space-weather/swpc-products/daily_reports"
AT_A_TIME = 4
MOST_DAMAGED = 10  # downloads; more mean that the server is not an archive


def events_name(day: datetime) -> str:
    return f"solar_event_reports/{day:%Y/%m/%Y%m%d}events.txt"


def summary_name(day: datetime) -> str:
    return f"solar_region_summaries/{day:%Y/%m/%Y%m%d}SRS.txt"


def gather(
    noaa: str, event_days: Iterable[datetime], summary_days: Iterable[datetime], cache: Path
) -> tuple[Path, list[str]]:
    """The folder with those of the days' reports that exist, and a line about each download that went wrong."""
    url = NOAA_URL if noaa == "download" else noaa.rstrip("/")
    if not url.startswith(("http://", "https://")):
        if not user_path(noaa).is_dir():
            raise InputError(f"--noaa {noaa} is not a folder. Give a folder of daily reports, a URL, or download.")
        return user_path(noaa), []
    folder = cache / ("noaa" if url == NOAA_URL else f"noaa-{xxhash.xxh32_hexdigest(url.encode())}")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        wanted: dict[str, Callable[[Path], object]] = {}
        for day in summary_days:
            if not _is_whole_summary(folder / summary_name(day), day):
                wanted[summary_name(day)] = partial(check_summary, day=day)
        for day in event_days:
            if not _is_final_list(folder / events_name(day), day):
                wanted[events_name(day)] = partial(read_events, day=day)
        return folder, _fetch_all(url, folder, wanted)


def _is_whole_summary(path: Path, day: datetime) -> bool:
    try:
        check_summary(path, day)
    except (FileNotFoundError, Damaged):
        return False
    return True


def _is_final_list(path: Path, day: datetime) -> bool:
    try:
        return read_events(path, day).final
    except (FileNotFoundError, Damaged):
        return False


def _fetch_all(url: str, folder: Path, checks: dict[str, Callable[[Path], object]]) -> list[str]:
    def fetch(name: str) -> str:
        try:
            download(f"{url}/{name}", folder / name, checks[name])
        except NotOnServer:
            pass
        except InputError as error:
            if (folder / name).exists():
                return f"{error} An earlier copy is used."
            if isinstance(error, Damaged):
                return f"Damaged, treated as missing. {error}"
            raise InputError(f"{error} Try again: what has arrived is kept in {folder}.") from None
        return ""

    problems = []
    with ThreadPoolExecutor(AT_A_TIME) as pool:
        try:
            for problem in filter(None, pool.map(fetch, checks)):
                problems.append(problem)
                if sum(line.startswith("Damaged") for line in problems) > MOST_DAMAGED:
                    raise InputError(f"{url} sends one damaged file after another. Check the address. {problem}")
        finally:
            pool.shutdown(cancel_futures=True)
    return problems
