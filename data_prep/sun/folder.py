"""A user's folder of AIA and HMI files, in any layout."""

from bisect import bisect_left
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from data_prep.fits import FITS_NAME
from data_prep.plumbing.errors import InputError, some
from data_prep.sources.tree import Tree
from data_prep.sun.names import Slot, parse_name


class Folder:
    """A file under its archive's name is found by that, and any other by its header."""

    def __init__(self, folder: Path) -> None:
        from data_prep.sources.cutouts import identify

        self._files: dict[str, list[tuple[datetime, Path]]] = defaultdict(list)
        self._skipped: list[str] = []
        for path in (Path(parent, name) for parent, name in Tree(folder).files() if FITS_NAME.fullmatch(name)):
            try:
                channel, time = parse_name(path.name) or identify(path)
            except InputError as reason:
                self._skipped.append(f"{path.name} ({reason})")
                continue
            self._files[channel].append((time, path))
        for files in self._files.values():
            files.sort()

    def fetch(self, slot: Slot) -> Path | None:
        files = self._files.get(slot.channel, [])
        after = bisect_left(files, (slot.time,))
        near = [(abs(time - slot.time), path) for time, path in files[max(after - 1, 0) : after + 1] if slot.fits(time)]
        return min(near)[1] if near else None

    def announce(self, slots: list[Slot]) -> str:
        return f"Skipped {len(self._skipped)} files: {some(self._skipped, 2)}" if self._skipped else ""

    def discard(self, path: Path) -> None:
        """A user's file stays, even if damaged."""
