"""The official archives, fetched only when asked for by name."""

import zipfile
from pathlib import Path

from filelock import FileLock
from rich.console import Console

from data_prep.plumbing.downloads import Damaged, download
from data_prep.plumbing.errors import InputError
from data_prep.sources.tree import ZIP_DAMAGE

ARCHIVES = {"example": "data-example.zip", "full": "data-full.zip"}
BASE_URL = "https://github.com/i4Ds/SDOBenchmark/archive"


def download_archive(name: str, folder: Path, base_url: str = BASE_URL) -> Path:
    """The archive in `folder`, fetched unless it is there."""
    url, path = f"{base_url.rstrip('/')}/{ARCHIVES[name]}", folder / ARCHIVES[name]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not path.exists():
            with Console(stderr=True).status("Downloading") as status:
                try:
                    download(url, path, _check_zip, lambda size: status.update(f"Downloading: {size // 10**6} MB"))
                except InputError as error:
                    raise InputError(f"{error} Try again, or fetch it yourself and give its path instead.") from None
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a zip, or is truncated. Delete it, and it will be downloaded again.")
    return path


def _check_zip(path: Path) -> None:
    """No checksums are published, but a zip carries one for each file."""
    try:
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip()
    except ZIP_DAMAGE:
        raise Damaged("it is not a zip, or is cut off") from None
    if damaged:
        raise Damaged(f"{damaged} in it is damaged")
