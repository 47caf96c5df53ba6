"""Where a day's reports lie: in a folder laid out as NOAA's archive, which may be the cache of a server."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from filelock import FileLock

from data_prep.noaa.events import read_events
from data_prep.noaa.summaries import check_summary
from data_prep.plumbing.downloads import AT_A_TIME, Damaged, NotOnServer, cache_folder, download, is_url
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import user_path
from data_prep.plumbing.progress import track

NOAA_URL = "https://www.ngdc.noaa.gov/stp/space-weather/swpc-products/daily_reports"
MOST_DAMAGED = 10  # downloads; more mean that the server is not an archive


def events_name(day: datetime) -> str:
    return f"solar_event_reports/{day:%Y/%m/%Y%m%d}events.txt"


def summary_name(day: datetime) -> str:
    return f"solar_region_summaries/{day:%Y/%m/%Y%m%d}SRS.txt"


def gather(
    noaa: str, event_days: Iterable[datetime], summary_days: Iterable[datetime], cache: Path, needed: bool
) -> tuple[Path, list[str]]:
    """The folder with those of the days' reports that exist, and a line about each download that went wrong.

    A server that fails is an error only if it is `needed`.
    """
    url = NOAA_URL if noaa == "download" else noaa.rstrip("/")
    if not is_url(url):
        if not user_path(noaa).is_dir():
            raise InputError(f"--noaa {noaa} is not a folder. Give a folder of daily reports, a URL, or download.")
        return user_path(noaa), []
    folder = cache_folder(cache, "noaa", url, NOAA_URL)
    with FileLock(folder / ".lock"):
        wanted: dict[str, Callable[[Path], object]] = {}
        for day in summary_days:
            if not _is_whole_summary(folder / summary_name(day), day):
                wanted[summary_name(day)] = partial(check_summary, day=day)
        for day in event_days:
            if not _is_final_list(folder / events_name(day), day):
                wanted[events_name(day)] = partial(read_events, day=day)
        try:
            return folder, _fetch_all(url, folder, wanted)
        except InputError as error:
            if needed:
                raise
            return folder, [str(error)]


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
            raise InputError(
                f"{error} Check the network, and try again: what has arrived is kept in {folder}."
            ) from None
        return ""

    problems = []
    with ThreadPoolExecutor(AT_A_TIME) as pool:
        try:
            for problem in filter(None, track(pool.map(fetch, checks), len(checks), "Reports")):
                problems.append(problem)
                if sum(line.startswith("Damaged") for line in problems) > MOST_DAMAGED:
                    raise InputError(f"{url} sends one damaged file after another. Check the address. {problem}")
        finally:
            pool.shutdown(cancel_futures=True)
    return problems
