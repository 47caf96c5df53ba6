"""A dataset as it lies on disk: which samples it has, and which file is which frame."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
import pandas as pd

from data_prep.channels import CHANNELS, STEPS
from data_prep.frames import Frames, is_blank
from data_prep.plumbing import tables
from data_prep.plumbing.errors import InputError, some
from data_prep.samples import COLUMNS, read_meta_data
from data_prep.sources import images
from data_prep.sources.steps import FRAME_NAME, assign_steps, infer_observation, parse_frame_name
from data_prep.sources.tree import Tree, open_tree

META_DATA = "meta_data.csv"
SPLIT_CSVS = ("training.csv", "train.csv", "test.csv")  # in its place, where labels come without images
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".jp2", ".tif", ".tiff", ".bmp", ".gif", ".webp")

# What a source leaves out
UNLISTED = "folders not in the CSV"
MISNAMED = "images not named like 2014-01-31T120000__94.jpg"
TOO_LATE = "images from inside the forecast window"
OFF_STEP = "images that fit no free time step"


class Source:
    """A dataset's tree or zip, one split's folder, or sample folders.

    Where there are `meta_data.csv` files, they say which samples exist. Without any, each folder of
    frames is one unlabelled sample. No frame taken after a sample's `end` is ever used.
    Unless it has `need_images`, a source with CSVs is read from those alone, and has no channels.
    """

    def __init__(self, path: Path, need_labels: bool = False, need_images: bool = True) -> None:
        self.path = path
        self._tree = open_tree(path)
        self.left_out: dict[str, list[str]] = {kind: [] for kind in (UNLISTED, MISNAMED, TOO_LATE, OFF_STEP)}
        try:
            self._index(need_labels, need_images)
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
                    frames.unreadable.append(f"{_shown(self._folders[row], name)}: {error}")
                    continue
                frames.present[i, step] = True
                if marks:
                    frames.flagged[i, step] = images.FLAGGED in marks
                    frames.synthetic |= images.SYNTHETIC in marks
        frames.blank = frames.present & is_blank(frames.images)
        return frames

    def _index(self, need_labels: bool, need_images: bool) -> None:
        labels = [] if need_images else _find_labels(self._tree)
        files, csvs = ({}, labels) if labels else self._find_files()
        if not files and (need_images or not csvs):
            raise InputError(_nothing_found(self._tree, need_labels, need_images))
        if need_labels and not csvs:
            raise InputError(f"Found no {META_DATA} under {self.path}. Give the folder that holds training/ and test/.")
        samples = _listed(self._tree, csvs, need_labels) if csvs else _unlabelled(files)
        if need_labels and samples.empty:
            raise InputError(f"No sample under {self.path} has a label yet. Pack it once a forecast window has closed.")
        samples = samples.sort_values("id", ignore_index=True)
        twice = samples.id[samples.id.duplicated()]
        if len(twice):
            raise InputError(
                f"{self.path} holds {some(twice.tolist())} more than once. Give one dataset, with one copy of each."
            )
        self.samples: pd.DataFrame = samples.reindex(columns=COLUMNS)
        self._folders: list[str] = samples.folder.tolist()
        self.left_out[UNLISTED] = [_shown(folder) for folder in sorted(files.keys() - set(self._folders))]
        self._names: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(samples), STEPS), None))
        for row, (start, end) in enumerate(samples[["start", "end"]].to_numpy("datetime64[us]").tolist()):
            self._choose_frames(row, start, end, files.pop(self._folders[row], []))
        self.channels = tuple(channel for channel in CHANNELS if channel in self._names)
        if need_images and not self.channels:
            raise InputError(
                f"No image under {self.path} matches a sample's id and times. "
                f"Check the dates in {META_DATA}, and that images lie in <region>/<rest of the id>/."
            )

    def _find_files(self) -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
        """The names of the frames in each folder, and the folder and name of each CSV."""
        files, csvs = defaultdict(list), []
        for folder, name in self._tree.files():
            if FRAME_NAME.fullmatch(name):
                files[folder].append(name)
            elif name.lower() == META_DATA:
                csvs.append((folder, name))
            elif name.lower().endswith(IMAGE_SUFFIXES):
                self.left_out[MISNAMED].append(_shown(folder, name))
        return files, csvs

    def _choose_frames(self, row: int, start: datetime, end: datetime, names: list[str]) -> None:
        files = [parse_frame_name(name) for name in names]
        chosen = assign_steps([file for file in files if file.time <= end], start)
        for (channel, step), file in chosen.items():
            self._names[channel][row, step] = file.name
        for file in sorted(set(files) - set(chosen.values())):
            self.left_out[TOO_LATE if file.time > end else OFF_STEP].append(_shown(self._folders[row], file.name))


def holds_dataset(folder: Path) -> bool:
    return any(name.lower() == META_DATA or FRAME_NAME.fullmatch(name) for _, name in Tree(folder).files())


def _find_labels(tree: Tree) -> list[tuple[str, str]]:
    found = [(folder, name) for folder, name in tree.files() if name.lower() in (META_DATA, *SPLIT_CSVS)]
    return [(folder, name) for folder, name in found if name.lower() == META_DATA] or found


def _nothing_found(tree: Tree, need_labels: bool, need_images: bool) -> str:
    if not need_images:
        return f"Found no {META_DATA}, training.csv or test.csv under {tree.path}. Give the folder that holds them."
    advice = "Name them like 2014-01-31T120000__94.jpg, in a folder per sample."
    if need_labels and _find_labels(tree):
        advice += " To pack labels without images, add: --channels noaa --noaa download"
    return f"Found no images under {tree.path}. {advice}"


def _listed(tree: Tree, csvs: list[tuple[str, str]], need_labels: bool) -> pd.DataFrame:
    # A split is named by its CSV's folder, or else by the CSV itself.
    places = [folder if name.lower() == META_DATA else PurePosixPath(folder, name).as_posix() for folder, name in csvs]
    splits = [_split_of(place) for place in places]
    if len(set(splits)) < len(splits):
        datasets = sorted({str(tree.path_of(place).parent) for place in places})
        raise InputError(f"{tree.path} holds several datasets. Give one of them: {some(datasets)}")
    parts = []
    for (folder, name), split in zip(csvs, splits, strict=True):
        try:
            data = tree.read(folder, name, tables.MAX_BYTES)
        except OSError as error:
            raise InputError(f"Can't read {folder}/{name}: {error}. Replace the file.") from None
        part = read_meta_data(data, f"{folder}/{name}", need_labels)
        part["split"] = split
        part["folder"] = (f"{folder}/" if folder else "") + part.id.str.replace("_", "/", n=1)
        parts.append(part)
    return pd.concat(parts)


def _split_of(place: str) -> str:
    name = _shown(PurePosixPath(place).name).lower().removesuffix(".csv")
    return "training" if name == "train" else name


def _unlabelled(files: dict[str, list[str]]) -> pd.DataFrame:
    rows = []
    for folder, names in files.items():
        parent, name = ("", "sample", *PurePosixPath(folder).parts)[-2:]
        if _shown(name) != name:
            raise InputError(f"The name of {_shown(folder)} is not UTF-8, so it can't be a sample's id. Rename it.")
        region = parent if parent.isdigit() else ""
        start, end = infer_observation([parse_frame_name(name) for name in names])
        rows.append((f"{region}_{name}" if region else name, region, start, end, folder))
    return pd.DataFrame(rows, columns=["id", "region", "start", "end", "folder"])


def _shown(*parts: str) -> str:
    """A path that can be printed, even if it has bytes that aren't UTF-8."""
    return "/".join(parts).encode(errors="backslashreplace").decode()
