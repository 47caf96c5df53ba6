"""Where the images of the full disk come from."""

from pathlib import Path
from typing import Protocol

from data_prep.plumbing.downloads import is_url
from data_prep.plumbing.errors import InputError, require_extra
from data_prep.plumbing.files import user_path
from data_prep.sun.folder import Folder
from data_prep.sun.names import Slot
from data_prep.sun.server import JSOC_URL, Server


class Archive(Protocol):
    def fetch(self, slot: Slot) -> Path | None:
        """The file that fits best, if there is one. Several threads may call this at once."""

    def announce(self, slots: list[Slot]) -> str:
        """What the user should know before these are fetched."""

    def discard(self, path: Path) -> None:
        """Take note that a fetched file is unusable."""


def open_archive(images: str | None, cache: Path) -> Archive:
    place = JSOC_URL if images in (None, "download") else str(images)
    if not (is_url(place) or (place and user_path(place).is_dir())):
        raise InputError(f"--images {place} is not a folder. Give a folder of AIA and HMI files, a URL, or none.")
    require_extra("fits", "sunpy")
    return Server(place.rstrip("/"), cache) if is_url(place) else Folder(user_path(place))
