"""Writing a source into a pack."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import xxhash
from filelock import FileLock

from data_prep.channels import SIZE, STEPS
from data_prep.frames import MASKS
from data_prep.pack import reading
from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.files import atomic, write_text
from data_prep.plumbing.parallel import chunks_ahead
from data_prep.sources.dataset import Source

CHUNK = 16  # samples; small enough to stay in the CPU's cache between decoding, hashing and writing
Progress = Callable[[int], None]


@dataclass
class Packed:
    """What packing found in one channel."""

    channel: str
    masks: dict[str, np.ndarray]
    unreadable: list[str]
    synthetic: bool
    pixel_hash: str
    fingerprint: str
    written: bool


def write_pack(
    source: Source, out: Path, channels: tuple[str, ...], progress: Progress = lambda samples: None
) -> list[Packed]:
    """Add `channels` to the pack in `out`. Channels that are there already are compared, never replaced."""
    absent = [name for name in channels if name not in source.channels]
    if absent:
        raise InputError(f"The source has no {some(absent)} images. Choose from: {', '.join(source.channels)}.")
    _check_splits(source.samples)
    table = _table_text(source.samples)
    fingerprint = reading.table_fingerprint(table.encode())
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        table_path = out / reading.TABLE
        if table_path.exists() and table_path.read_bytes() != table.encode():
            raise _other_data(out, "its samples or labels differ")
        existing = reading.Pack(out) if any(out.glob("*.h5")) else None
        results = {}
        # Compare first, so that other images add nothing to this pack.
        for name in [name for name in channels if existing and name in existing.channels]:
            assert existing
            results[name] = _scan(source, name, None, progress)
            if results[name].fingerprint != existing.channel(name).fingerprint:
                raise _other_data(out, f"its {name} images differ")
            existing.channel(name).verify_pixels()
        for name in [name for name in channels if name not in results]:
            with atomic(out / f"{name}.h5") as partial:
                results[name] = _write_channel(source, name, partial, fingerprint, progress)
                if not table_path.exists():
                    write_text(table_path, table)
    return [results[name] for name in channels]


def _write_channel(source: Source, name: str, path: Path, table: str, progress: Progress) -> Packed:
    with h5py.File(path, "w", locking=False) as file:
        # Contiguous and uncompressed: a sample reads 40 times faster than from gzip chunks.
        images = file.create_dataset("images", (len(source.samples), STEPS, SIZE, SIZE), np.uint8)
        packed = _scan(source, name, images, progress)
        if not packed.masks["present"].any():
            raise InputError(f"No {name} image is readable, such as {some(packed.unreadable, 1)}. Replace them.")
        file.update(packed.masks)
        file.create_dataset("id", data=source.samples.id.tolist(), dtype=h5py.string_dtype())
        file.attrs.update(
            format_version=reading.FORMAT_VERSION,
            channel=name,
            synthetic=packed.synthetic,
            table_fingerprint=table,
            pixel_hash=packed.pixel_hash,
            fingerprint=packed.fingerprint,
        )
    return packed


def _scan(source: Source, name: str, images: h5py.Dataset | None, progress: Progress) -> Packed:
    """Decode and fingerprint a channel, storing its pixels in `images` if given."""
    count = len(source.samples)
    masks = {mask: np.zeros((count, STEPS), bool) for mask in MASKS}
    pixels, unreadable, synthetic = xxhash.xxh3_128(), [], False
    for rows, frames in chunks_ahead(lambda rows: source.frames(name, rows), count, CHUNK):
        if images is not None:
            images[rows.start : rows.stop] = frames.images
        pixels.update(frames.images.data)
        for mask in MASKS:
            masks[mask][rows] = getattr(frames, mask)
        unreadable += frames.unreadable
        synthetic |= frames.synthetic
        progress(len(rows))
    fingerprint = reading.channel_fingerprint(pixels.hexdigest(), masks, source.samples.id.tolist(), synthetic)
    return Packed(name, masks, unreadable, synthetic, pixels.hexdigest(), fingerprint, images is not None)


def _check_splits(samples: pd.DataFrame) -> None:
    other = sorted(set(samples.split) - {"training", "test"})
    if other:
        raise InputError(f"A meta_data.csv lies in '{other[0]}'. Put each in a folder named training or test.")
    splits = samples.groupby("region").split.nunique()
    if (splits > 1).any():
        raise InputError(
            f"Region {some(splits.index[splits > 1].tolist())} is in both training and test, which would leak. "
            "Keep each region in one split."
        )


def _table_text(samples: pd.DataFrame) -> str:
    """The same bytes under any pandas, because they are fingerprinted."""
    times = {name: np.datetime_as_string(samples[name].to_numpy("datetime64[ns]")) for name in ("start", "end")}
    fluxes = [repr(flux) for flux in samples.peak_flux.tolist()]
    return samples.assign(**times, peak_flux=fluxes).to_csv(index=False, lineterminator="\n")


def _other_data(out: Path, difference: str) -> InputError:
    return InputError(f"{out} holds a pack of other data: {difference}. Choose another --out, or delete it.")
