"""Downloading a file so that it is kept only if it is whole."""

import time
from collections.abc import Callable
from pathlib import Path

import requests
import xxhash

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import atomic

AT_A_TIME = 4  # downloads from one server
TIMEOUT = 30  # seconds of silence
PAUSES = (1, 4)  # seconds before each further attempt


class NotOnServer(InputError):
    """The server has no such file."""


class Unreachable(InputError):
    """The server gave no answer at all."""


class Damaged(InputError):
    """A file is not what it should be. The message says how."""


def is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def cache_folder(cache: Path, name: str, url: str, usual_url: str) -> Path:
    """Each mirror gets a folder of its own, so that its files never pass as another's."""
    folder = cache / (name if url == usual_url else f"{name}-{xxhash.xxh32_hexdigest(url.encode())}")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def download(
    url: str, path: Path, check: Callable[[Path], object], progress: Callable[[int], None] = lambda size: None
) -> None:
    """Fetch `url` to `path`, trying again if the transfer fails or `check` raises Damaged."""
    for pause in (*PAUSES, None):
        try:
            with atomic(path, sync=False) as partial:
                _transfer(url, partial, progress)
                check(partial)
            return
        except (Damaged, requests.RequestException) as error:
            if pause is None:
                raise _failure(url, error) from None
            time.sleep(pause)


def _transfer(url: str, path: Path, progress: Callable[[int], None]) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUT) as response:
        if response.status_code == requests.codes.not_found:
            raise NotOnServer(f"Could not download {url}: the server has no such file.")
        response.raise_for_status()
        with path.open("wb") as file:
            try:
                for block in response.iter_content(2**20):
                    file.write(block)
                    progress(file.tell())
            except requests.exceptions.ChunkedEncodingError:
                raise Damaged("it is cut off") from None


def _failure(url: str, error: Exception) -> InputError:
    if isinstance(error, Damaged):
        return Damaged(f"Could not download {url}: {error}.")
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return InputError(f"Could not download {url}: the server answers {error.response.status_code}.")
    return Unreachable(f"Could not download {url}: {type(error).__name__}.")
