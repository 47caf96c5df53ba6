"""A dataset as it lies on disk: which samples it has, and which file is which frame."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
import pandas as pd

from data_prep.channels import CHANNELS, STEP_MINUTES, STEP_TOLERANCE_MINUTES, STEPS, nearest_step
from data_prep.frames import Frames, is_blank
from data_prep.plumbing import tables
from data_prep.plumbing.errors import InputError, some
from data_prep.samples import COLUMNS, read_meta_data
from data_prep.sources import images
from data_prep.sources.tree import Tree

META_DATA = "meta_data.csv"
FRAME_NAME = re.compile(rf"(\d{{4}}-\d\d-\d\dT\d{{6}})__0*({'|'.join(CHANNELS)})\.(?:jpe?g|png)", re.IGNORECASE)


def frame_name(time: datetime, channel: str) -> str:
    return f"{time:%Y-%m-%dT%H%M%S}__{channel}.jpg"


class Source:
    """A dataset's tree or zip, one split's folder, or sample folders.

    Where there are `meta_data.csv` files, they say which samples exist. Without any, each folder of
    frames is one unlabelled sample.
    """

    def __init__(self, path: Path, need_labels: bool = False) -> None:
        self._tree = Tree(path)
        self.unlisted: list[str] = []  # sample folders that no CSV lists
        self.ignored: list[str] = []  # frames at no time step, or second best for one
        try:
            self._index(need_labels)
        except BaseException:
            self._tree.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tree.close()

    def frames(self, channel: str, rows: range) -> Frames:
        """Decode one channel of some samples. An unreadable file is named and counts as missing."""
        frames = Frames.empty(len(rows))
        for i, row in enumerate(rows):
            for step, name in enumerate(self._names[channel][row] if channel in self._names else ()):
                if name is None:
                    continue
                try:
                    data = self._tree.read(self._folders[row], name, images.MAX_BYTES)
                    marks = images.decode(data, frames.images[i, step])
                except (OSError, ValueError) as error:
                    frames.images[i, step] = 0
                    frames.unreadable.append(f"{self._folders[row]}/{name}: {error}")
                    continue
                frames.present[i, step] = True
                if marks:
                    frames.flagged[i, step] = images.FLAGGED in marks
                    frames.synthetic |= images.SYNTHETIC in marks
        frames.blank = frames.present & is_blank(frames.images)
        return frames

    def _index(self, need_labels: bool) -> None:
        files: dict[str, list[str]] = defaultdict(list)
        csvs = []
        for folder, name in self._tree.files():
            if FRAME_NAME.fullmatch(name):
                files[folder].append(name)
            elif name.lower() == META_DATA:
                csvs.append((folder, name))
        where = self._tree.path
        if need_labels and not csvs:
            raise InputError(f"Found no {META_DATA} under {where}. Give the folder that holds training/ and test/.")
        if not files:
            raise InputError(
                f"Found no images under {where}. Name them like 2014-01-31T120000__94.jpg, in a folder per sample."
            )
        samples = self._listed(csvs, need_labels) if csvs else _unlabelled(files)
        samples = samples.sort_values("id", ignore_index=True)
        twice = samples.id[samples.id.duplicated()]
        if len(twice):
            raise InputError(
                f"{where} holds {some(twice.tolist())} more than once. Give one dataset, with one copy of each."
            )
        self.samples: pd.DataFrame = samples.reindex(columns=COLUMNS)
        self._folders: list[str] = samples.folder.tolist()
        self.unlisted = sorted(files.keys() - set(self._folders))
        self._names: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(samples), STEPS), None))
        for row, start in enumerate(samples.start.to_numpy("datetime64[us]").tolist()):
            self._assign_steps(row, start, files.pop(self._folders[row], []))
        self.channels = tuple(channel for channel in CHANNELS if channel in self._names)
        if not self.channels:
            raise InputError(
                f"No image under {where} matches a sample's id and start time. "
                f"Check the dates in {META_DATA}, and that images lie in <region>/<rest of the id>/."
            )

    def _listed(self, csvs: list[tuple[str, str]], need_labels: bool) -> pd.DataFrame:
        parts = []
        for folder, name in csvs:
            try:
                data = self._tree.read(folder, name, tables.MAX_BYTES)
            except OSError as error:
                raise InputError(f"Can't read {folder}/{name}: {error}. Replace the file.") from None
            part = read_meta_data(data, f"{folder}/{name}", need_labels)
            split = PurePosixPath(folder).name.lower()
            part["split"] = "training" if split == "train" else split
            part["folder"] = (f"{folder}/" if folder else "") + part.id.str.replace("_", "/", n=1)
            parts.append(part)
        if len({part.split.iloc[0] for part in parts}) < len(parts):
            folders = some([folder for folder, _ in csvs])
            raise InputError(f"{self._tree.path} holds several datasets ({folders}). Give the folder of one.")
        return pd.concat(parts)

    def _assign_steps(self, row: int, start: datetime, names: list[str]) -> None:
        # Nearest step first: sorting by time would shift frames wherever one is missing.
        for (off, step), name in sorted((nearest_step(_frame_time(name) - start), name) for name in names):
            channel = name[19 : name.rindex(".")].lstrip("0").lower()
            if off <= STEP_TOLERANCE_MINUTES and self._names[channel][row, step] is None:
                self._names[channel][row, step] = name
            else:
                self.ignored.append(f"{self._folders[row]}/{name}")


def _frame_time(name: str) -> datetime:
    try:
        return datetime.fromisoformat(f"{name[:13]}:{name[13:15]}:{name[15:17]}")
    except ValueError:
        raise InputError(f"{name} is not named after a real time. Rename or remove it.") from None


def _unlabelled(files: dict[str, list[str]]) -> pd.DataFrame:
    rows = []
    for folder, names in files.items():
        region, name = ("", "sample", *PurePosixPath(folder).parts)[-2:]
        region = region if region.isdigit() else ""
        start = _infer_start([_frame_time(name) for name in names])
        rows.append({"id": f"{region}_{name}" if region else name, "region": region, "start": start, "folder": folder})
    return pd.DataFrame(rows)


def _infer_start(times: Sequence[datetime]) -> datetime:
    """The start that puts most frames on a step. The gaps between steps all differ, so two times settle it."""
    candidates = [max(times) - timedelta(minutes=at) for at in reversed(STEP_MINUTES)]
    return max(candidates, key=lambda s: sum(nearest_step(t - s)[0] <= STEP_TOLERANCE_MINUTES for t in times))
