"""Frames of many regions, from files that are each fetched and read once."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from data_prep.plumbing import terminal
from data_prep.plumbing.downloads import AT_A_TIME, Damaged
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.parallel import chunks_ahead
from data_prep.plumbing.progress import track
from data_prep.positions import Position
from data_prep.sources import images
from data_prep.sun.archive import Archive
from data_prep.sun.names import Slot, archived_slots
from data_prep.sun.server import Down

if TYPE_CHECKING:
    from data_prep.sources.cutouts import Disk

Wanted = dict[Slot, dict[str, Position | None]]  # what to cut out of each slot's file; None is the whole disk

# Why a file gives no frame
GAP = "are not in the archive"
FAILED = "could not be downloaded"
DOWN = "were not asked for, because the archive is down"
UNUSABLE = "are damaged or unusable"
FLAGGED = "are flagged by their headers, so no model uses them"


@dataclass(frozen=True)
class Frame:
    slot: Slot
    region: str
    taken: datetime
    flagged: bool
    jpeg: bytes


@dataclass
class Tally:
    files: int = 0
    lost: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    not_cut: int = 0  # frames

    def lose(self, why: str, example: str) -> None:
        self.lost[why] += 1
        self.examples.setdefault(why, example)

    @property
    def down(self) -> bool:
        return bool(self.lost[DOWN]) or 0 < self.lost[FAILED] == self.files

    def lines(self) -> list[str]:
        lines = [f"{count} of {self.files} image files {why}. {self.examples[why]}" for why, count in self.lost.items()]
        if self.not_cut:
            lines.append(f"{self.not_cut} frames are left out, because the region is behind the limb or off the image.")
        return [line.strip() for line in lines]


def wanted_frames(rows: pd.DataFrame, channels: tuple[str, ...]) -> Wanted:
    """For rows of time, region and position."""
    wanted: Wanted = {}
    for time, own in rows.groupby("time"):
        opens = time.to_pydatetime()
        positions = {row.region: Position(row.longitude, row.latitude, opens) for row in own.itertuples()}
        wanted |= {slot: {**positions} for slot in archived_slots(opens, channels)}
    return wanted


def cut_frames(archive: Archive, wanted: Wanted, tally: Tally) -> Iterator[Frame]:
    """In the order of `wanted`, while the next files download. A file that fails costs its own frames alone."""
    slots = list(wanted)
    if announcement := archive.announce(slots):
        terminal.note(announcement)

    def fetch(rows: range) -> Path | InputError | None:
        try:
            return archive.fetch(slots[rows.start])
        except InputError as error:
            return error

    for rows, file in track(chunks_ahead(fetch, len(slots), size=1, threads=AT_A_TIME), len(slots), "Images"):
        slot = slots[rows.start]
        tally.files += 1
        if not isinstance(file, Path):
            tally.lose(*_why(file, slot))
            continue
        try:
            disk = _read(file, slot)
        except InputError as reason:
            tally.lose(UNUSABLE, f"{file.name}: {reason}.")
            archive.discard(file)
            continue
        if disk.flag:
            tally.lose(FLAGGED, f"The first is {file.name}.")
        yield from _cut(disk, slot, wanted[slot], tally)


def _why(error: InputError | None, slot: Slot) -> tuple[str, str]:
    if error is None:
        return GAP, f"The first is {slot.names()[0]}, with its neighbours."
    if isinstance(error, Down):
        return DOWN, str(error)
    return UNUSABLE if isinstance(error, Damaged) else FAILED, str(error)


def _read(path: Path, slot: Slot) -> "Disk":
    """The header decides, not the name."""
    from data_prep.sources.cutouts import Disk

    disk = Disk(path)
    if disk.channel != slot.channel:
        raise InputError(f"it is of channel {disk.channel}")
    if not slot.fits(disk.time):
        raise InputError(f"it was taken at {disk.time:%Y-%m-%d %H:%M}")
    return disk


def _cut(disk: "Disk", slot: Slot, positions: Mapping[str, Position | None], tally: Tally) -> Iterator[Frame]:
    mark = images.FLAGGED if disk.flag else ""
    for region, position in positions.items():
        try:
            pixels = disk.cut_out(position) if position else disk.overview()
        except InputError:
            tally.not_cut += 1
            continue
        yield Frame(slot, region, disk.time, bool(disk.flag), images.encode(pixels, mark))
