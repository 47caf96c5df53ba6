"""Packs, image files and arrays, all as a stream of small batches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from data_prep.channels import SIZE, STEPS
from data_prep.frames import Frames, is_blank, is_usable
from data_prep.pack.reading import TABLE, Pack
from data_prep.pack.summary import left_out
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import user_path
from data_prep.plumbing.parallel import chunks_ahead
from data_prep.sources.dataset import Source
from flarebench.data.batches import EVAL_BATCH, Inputs


@dataclass
class Chunk:
    inputs: Inputs
    present: np.ndarray
    synthetic: bool
    unreadable: list[str]


@dataclass
class Samples:
    table: pd.DataFrame  # id, region, split and peak_flux
    channels: tuple[str, ...]
    frames: Callable[[str, range], Frames]
    notes: list[str]

    def chunks(self, wanted: tuple[str, ...]) -> Iterator[tuple[range, Chunk]]:
        def read(rows: range) -> Chunk:
            parts = [self.frames(c, rows) if c in self.channels else Frames.empty(len(rows)) for c in wanted]
            images, present, flagged, blank = (
                np.stack([getattr(part, name) for part in parts], axis=1)
                for name in ("images", "present", "flagged", "blank")
            )
            usable = torch.from_numpy(is_usable(present, flagged, blank))
            unreadable = [problem for part in parts for problem in part.unreadable]
            return Chunk(Inputs(torch.from_numpy(images), usable), present, any(p.synthetic for p in parts), unreadable)

        return chunks_ahead(read, len(self.table), EVAL_BATCH)


@contextmanager
def open_samples(source: str | Path | np.ndarray, channels: tuple[str, ...]) -> Iterator[Samples]:
    if isinstance(source, np.ndarray):
        yield _from_array(source, channels)
        return
    path = user_path(source)
    if (path / TABLE).is_file():
        pack = Pack(path)
        for name in set(channels) & set(pack.channels):
            pack.channel(name).verify_pixels()
        yield _checked(Samples(pack.samples, pack.channels, pack.frames, []), channels, path)
    else:
        with Source(path) as files:
            yield _checked(Samples(files.samples, files.channels, files.frames, left_out(files)), channels, path)


def _checked(samples: Samples, channels: tuple[str, ...], path: Path) -> Samples:
    if absent := [name for name in channels if name not in samples.channels]:
        samples.notes.append(f"{path} has no {', '.join(absent)} images, which the model uses.")
    return samples


def _from_array(array: np.ndarray, channels: tuple[str, ...]) -> Samples:
    sample = (len(channels), STEPS, SIZE, SIZE)
    shapes = [sample] + [sample[1:]] * (len(channels) == 1)
    if (
        array.dtype != np.uint8
        or not array.size
        or not any(shape in (array.shape, array.shape[1:]) for shape in shapes)
    ):
        raise InputError(
            f"Got a {array.dtype} array of shape {array.shape}. Give uint8 images of shape (samples, "
            f"{', '.join(map(str, sample))}), for the channels {', '.join(channels)}, with zeros for a missing frame."
        )
    array = array.reshape(-1, *sample)

    def frames(channel: str, rows: range) -> Frames:
        images = array[rows.start : rows.stop, channels.index(channel)]
        present = np.ones(images.shape[:2], bool)
        return Frames(images, present, ~present, is_blank(images))

    ids = [str(k) for k in range(len(array))]
    table = pd.DataFrame({"id": ids, "region": "", "split": None, "peak_flux": np.nan})
    return Samples(table, channels, frames, [])
