"""Packs, image files and arrays, all as a stream of small batches."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from data_prep.channels import NOAA, SIZE, STEPS, image_channels
from data_prep.frames import MASKS, Frames, is_blank, is_usable
from data_prep.noaa import Reports, describe
from data_prep.pack.reading import TABLE, Pack
from data_prep.pack.summary import left_out
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import user_path
from data_prep.plumbing.parallel import chunks_ahead
from data_prep.sources.dataset import Source
from flarebench.data.batches import EVAL_BATCH, Inputs, by_channel, days, noaa_features
from flarebench.networks.network import Network

RAW = Path("data/raw")  # where downloaded reports are kept, as by data_prep


@dataclass
class Chunk:
    inputs: Inputs
    present: np.ndarray
    synthetic: bool
    unreadable: list[str]


@dataclass
class Samples:
    table: pd.DataFrame  # id, region, split, end and peak_flux
    channels: tuple[str, ...]  # of the images that there are
    frames: Callable[[str, range], Frames]
    notes: list[str]
    noaa: pd.DataFrame | None = None  # for a model that uses NOAA's reports
    synthetic: bool = False

    def chunks(self, wanted: tuple[str, ...]) -> Iterator[tuple[range, Chunk]]:
        day, noaa = torch.tensor(days(self.table.end)), torch.tensor(noaa_features(self.noaa, len(self.table)))

        def read(rows: range) -> Chunk:
            parts = [self._frames(name, rows) for name in image_channels(wanted)]
            images = by_channel([part.images for part in parts], len(rows), pixels=True)
            masks = {name: by_channel([getattr(part, name) for part in parts], len(rows)) for name in MASKS}
            usable = torch.from_numpy(is_usable(**masks))
            inputs = Inputs(
                torch.from_numpy(np.require(images, requirements=["C", "W"])), usable, day[rows], noaa[rows]
            )
            unreadable = [problem for part in parts for problem in part.unreadable]
            return Chunk(inputs, masks["present"], any(part.synthetic for part in parts), unreadable)

        return chunks_ahead(read, len(self.table), EVAL_BATCH)

    def _frames(self, channel: str, rows: range) -> Frames:
        return self.frames(channel, rows) if channel in self.channels else Frames.empty(len(rows))


@contextmanager
def open_samples(
    source: str | Path | np.ndarray, network: Network, noaa: str | Path | None = None, times: ArrayLike | None = None
) -> Iterator[Samples]:
    """`noaa` is where NOAA's reports are, unless the pack has them. `times` go with an array."""
    if isinstance(source, np.ndarray):
        yield _from_array(source, network, times)
        return
    path = user_path(source)
    with ExitStack() as opened:
        if (path / TABLE).is_file():
            samples = _from_pack(Pack(path), network)
        else:
            files = opened.enter_context(Source(path, need_images=bool(network.image_channels)))
            samples = Samples(files.samples, files.channels, files.frames, left_out(files))
        if absent := [name for name in network.image_channels if name not in samples.channels]:
            samples.notes.append(f"{path} has no {', '.join(absent)} images, which the model uses.")
        yield _with_noaa(samples, network, noaa)


def _from_pack(pack: Pack, network: Network) -> Samples:
    for name in set(network.channels) & set(pack.channels):
        pack.channel(name).verify_pixels()
    samples = Samples(pack.samples, pack.channels, pack.frames, [])
    if NOAA in network.channels and pack.has_noaa:
        samples.noaa, samples.synthetic = pack.noaa().table, pack.noaa().synthetic
    return samples


def _with_noaa(samples: Samples, network: Network, noaa: str | Path | None) -> Samples:
    if NOAA in network.channels and noaa is not None:
        reports = Reports.open_for(str(noaa), samples.table.end, RAW)
        samples.noaa = describe(reports, samples.table.region.tolist(), samples.table.end)
        samples.notes += reports.notes
    if NOAA in network.channels and samples.noaa is None:
        raise InputError("This model uses NOAA's reports. Add --noaa with a folder, a URL, or download.")
    return samples


def _from_array(array: np.ndarray, network: Network, times: ArrayLike | None) -> Samples:
    channels = network.image_channels
    sample = (len(channels), STEPS, SIZE, SIZE)
    shapes = [sample, sample[1:]] if len(channels) == 1 else [sample]
    if array.dtype != np.uint8 or not array.size or not {array.shape, array.shape[1:]} & set(shapes):
        raise InputError(
            f"Got a {array.dtype} array of shape {array.shape}. Give uint8 images of shape (samples, "
            f"{', '.join(map(str, sample))}), for the channels {', '.join(channels)}, with zeros for a missing frame."
        )
    if NOAA in network.channels:
        raise InputError("This model uses NOAA's reports, and an array names no regions. Give a pack or a folder.")
    array = array.reshape(-1, *sample)

    def frames(channel: str, rows: range) -> Frames:
        images = array[rows.start : rows.stop, channels.index(channel)]
        present = np.ones(images.shape[:2], bool)
        return Frames(images, present, ~present, is_blank(images))

    ids = [str(k) for k in range(len(array))]
    table = pd.DataFrame({"id": ids, "region": "", "split": None, "peak_flux": np.nan})
    return Samples(table.assign(end=_array_times(times, len(array), network)), channels, frames, [])


def _array_times(times: ArrayLike | None, count: int, network: Network) -> np.ndarray:
    if times is None and not network.darkening.needs_day:
        return np.zeros(count, "datetime64[ns]")
    given = np.atleast_1d(np.asarray(times))
    if times is None or given.dtype.kind in "iuf" or len(given) not in (1, count) or pd.isna(given).any():
        raise InputError("This model corrects AIA's darkening by date. Give each sample's, as in times=['2024-05-09'].")
    return np.broadcast_to(pd.to_datetime(given, utc=True, format="ISO8601").tz_localize(None), count)
