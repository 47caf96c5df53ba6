"""The pack format, and reading it. `writing` makes it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import xxhash

from data_prep.channels import CHANNELS, NOAA, SIZE, STEPS, image_channels
from data_prep.frames import MASKS, Frames, is_usable
from data_prep.pack.noaa_file import NoaaInput, parse_noaa
from data_prep.pack.seal import seal_is_broken
from data_prep.plumbing.errors import InputError

FORMAT_VERSION = 1
TABLE = "samples.csv"


def input_files(pack: Path) -> dict[str, Path]:
    """Where each input lies, if the pack has it."""
    return {name: pack / f"{name}.h5" for name in CHANNELS} | {NOAA: pack / "noaa.csv"}


def table_fingerprint(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def channel_fingerprint(pixel_hash: str, masks: dict[str, np.ndarray], ids: list[str], synthetic: bool) -> str:
    text = "\n".join([pixel_hash, str(synthetic), *ids]).encode()
    return xxhash.xxh3_128_hexdigest(text + b"".join(masks[name].tobytes() for name in MASKS))


def read_samples(file: Path | io.BytesIO) -> pd.DataFrame:
    """A `samples.csv` that flarebench wrote."""
    return pd.read_csv(
        file,
        dtype={"id": str, "region": str},
        keep_default_na=False,
        parse_dates=["start", "end"],
        date_format="ISO8601",
        converters={"peak_flux": float},  # exact, which pandas' own parser has not always been
    )


@dataclass(frozen=True)
class Channel:
    """One channel's file. It holds no handle, so it can be pickled; the pixels stay on disk."""

    path: Path
    fingerprint: str
    synthetic: bool
    masks: dict[str, np.ndarray]
    first_byte: int  # of the images, which lie in one block

    @property
    def usable(self) -> np.ndarray:
        return is_usable(**self.masks)

    def images(self, rows: np.ndarray | slice) -> np.ndarray:
        """The images of some samples. Plain reads are three times as fast as h5py's, and let other threads run."""
        rows = np.arange(len(self.masks["present"]))[rows]
        images = np.empty((len(rows), STEPS, SIZE, SIZE), np.uint8)
        with self.path.open("rb") as file:
            for row, sample in zip(rows.tolist(), images, strict=True):
                file.seek(self.first_byte + row * sample.nbytes)
                if file.readinto(sample.data) < sample.nbytes:
                    raise _damaged(self.path, "it is cut short")
        return images

    def verify_pixels(self) -> None:
        """Read every pixel and compare with the hash that the fingerprint covers."""
        found = xxhash.xxh3_128()
        for first in range(0, len(self.masks["present"]), 16):
            found.update(self.images(slice(first, first + 16)).data)
        with _open(self.path) as file:
            if found.hexdigest() != file.attrs["pixel_hash"]:
                raise _damaged(self.path, "its pixels don't match its fingerprint")


class Pack:
    def __init__(self, path: Path) -> None:
        self.path = path
        inputs = tuple(name for name, file in input_files(path).items() if file.is_file())
        self.channels, self.has_noaa = image_channels(inputs), NOAA in inputs
        if not inputs and any(path.glob("*/meta_data.csv")):
            raise InputError(f"{path} is a dataset, not a pack. Pack it first, with: python -m data_prep '{path}'")
        if not (path / TABLE).is_file() or not inputs:
            raise InputError(
                f"There is no pack in {path}. Make one with: python -m data_prep SOURCE --out '{path}' "
                "(SOURCE: the dataset's folder or zip, or example, full or demo)."
            )
        data = (path / TABLE).read_bytes()
        self.fingerprint = table_fingerprint(data)
        self._channels: dict[str, Channel] = {}
        # Reading an input also vouches for the table.
        self.synthetic = any(self.channel(name).synthetic for name in self.channels[:1])
        self._noaa = self._read_noaa() if self.has_noaa else None
        if self._noaa:
            self.synthetic |= self._noaa.synthetic
        self.samples = read_samples(io.BytesIO(data))

    def channel(self, name: str) -> Channel:
        if name not in self.channels:
            raise InputError(
                f"The pack in {self.path} has {', '.join(self.channels) or 'only noaa'}, but not {name}. "
                f"Add it with: python -m data_prep SOURCE --out '{self.path}' --channels {name}"
            )
        if name not in self._channels:
            self._channels[name] = self._read_channel(name)
        return self._channels[name]

    def noaa(self) -> NoaaInput:
        if self._noaa is None:
            raise InputError(
                f"The pack in {self.path} doesn't have NOAA's reports. "
                f"Add them with: python -m data_prep SOURCE --out '{self.path}' --channels noaa --noaa download"
            )
        return self._noaa

    def frames(self, channel: str, rows: range) -> Frames:
        file, part = self.channel(channel), slice(rows.start, rows.stop)
        present, flagged, blank = (file.masks[name][part] for name in MASKS)
        return Frames(file.images(part), present, flagged, blank, file.synthetic)

    def _read_noaa(self) -> NoaaInput:
        path = input_files(self.path)[NOAA]
        try:
            return parse_noaa(path, self.fingerprint)
        except ValueError as cause:
            raise _damaged(path, str(cause)) from None

    def _read_channel(self, name: str) -> Channel:
        path = input_files(self.path)[name]
        if seal_is_broken(path):
            raise _damaged(path, "it doesn't match its checksum")
        with _open(path) as file:
            attrs = dict(file.attrs)
            if attrs["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} has pack format {attrs['format_version']}. Upgrade flarebench.")
            if attrs["table_fingerprint"] != self.fingerprint:
                raise InputError(
                    f"{self.path / TABLE} is not the table that {path.name} was packed with: it was edited, "
                    "or the files come from different packs. Pack again into a new folder."
                )
            masks = {mask: file[mask][:] for mask in MASKS}
            ids, synthetic = file["id"].asstr()[:].tolist(), bool(attrs["synthetic"])
            found = channel_fingerprint(attrs["pixel_hash"], masks, ids, synthetic)
            found_layout = [(file[key].shape, file[key].dtype) for key in ("images", *MASKS)]
            layout = [((len(ids), STEPS, SIZE, SIZE), np.uint8), *(((len(ids), STEPS), bool) for _ in MASKS)]
            first_byte = file["images"].id.get_offset()
            if found != attrs["fingerprint"] or found_layout != layout or first_byte is None:
                raise _damaged(path, "its contents don't match its fingerprint")
            if attrs["channel"] != name:
                raise _damaged(path, f"it holds channel {attrs['channel']}")
        return Channel(path, found, synthetic, masks, first_byte)


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:  # NFS may have no locks
            yield file
    except (InputError, PermissionError):
        raise
    except (OSError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:  # by the byte that is hit
        raise _damaged(path, f"HDF5 can't read it ({type(error).__name__})") from None


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged: {cause}. Delete it and run python -m data_prep again.")
