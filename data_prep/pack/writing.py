"""Writing a source into a pack."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import xxhash
from filelock import FileLock

from data_prep.channels import NOAA, SIZE, STEPS
from data_prep.frames import MASKS
from data_prep.noaa import HISTORY, Reports, describe
from data_prep.pack import reading
from data_prep.pack.noaa_file import noaa_text
from data_prep.pack.seal import add_seal
from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.files import atomic, write_text
from data_prep.plumbing.parallel import chunks_ahead
from data_prep.sources.dataset import Source, holds_dataset

CHUNK = 16  # samples; small enough to stay in the CPU's cache between decoding, hashing and writing
Progress = Callable[[float], None]  # takes the share of the work that was just done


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


@dataclass
class PackedNoaa:
    """What packing found in NOAA's reports."""

    described: pd.DataFrame
    notes: list[str]
    synthetic: bool
    written: bool


def write_pack(
    source: Source, out: Path, channels: tuple[str, ...], progress: Progress = lambda share: None
) -> list[Packed]:
    """Add `channels` to the pack in `out`. Channels that are there already are compared, never replaced."""
    absent = [name for name in channels if name not in source.channels]
    if absent:
        raise InputError(f"The source has no {some(absent)} images. Choose from: {', '.join(source.channels)}.")
    table = table_text(source.samples)
    fingerprint = reading.table_fingerprint(table.encode())
    with _locked_pack(source, out, table) as existing:
        new = [name for name in channels if not existing or name not in existing.channels]
        compared = _to_compare(source, existing, channels) if existing else []

        def advance(samples: int) -> None:
            progress(samples / len(source.samples) / len(compared + new))

        results = {name: _compare(source, existing, name, advance) for name in compared if existing}
        for name in new:
            with atomic(out / f"{name}.h5") as partial:
                results[name] = _write_channel(source, name, partial, fingerprint, advance)
                if not (out / reading.TABLE).exists():
                    write_text(out / reading.TABLE, table)
    return [results[name] for name in channels]


def write_noaa(source: Source, out: Path, reports: Reports) -> PackedNoaa:
    """Add the input `noaa` to the pack in `out`. If it is there already, it is compared, never replaced."""
    samples, path = source.samples, reading.input_files(out)[NOAA]
    described = describe(reports, samples.region, samples.end)
    if described.longitude.isna().all():
        raise InputError(
            f"No region summary lists a sample's region on its date, such as {samples.region[0]} on "
            f"{samples.end[0]:%Y-%m-%d}. Check --noaa, and that each id begins with NOAA's number of the region."
        )
    if described[list(HISTORY)].isna().all(axis=None):
        raise InputError("The reports have no lists of events for these dates. Check solar_event_reports/ in --noaa.")
    table = table_text(samples)
    text = noaa_text(described, samples.id.tolist(), reading.table_fingerprint(table.encode()), reports.synthetic)
    with _locked_pack(source, out, table) as existing:
        is_new = not (existing and existing.has_noaa)
        if not existing:
            write_text(out / reading.TABLE, table)
        if is_new:
            write_text(path, text)
        elif path.read_bytes() != text.encode():
            raise InputError(f"{path} was made from other reports. Delete it, or choose another --out.")
    return PackedNoaa(described, reports.notes, reports.synthetic, is_new)


@contextmanager
def _locked_pack(source: Source, out: Path, table: str) -> Iterator[reading.Pack | None]:
    _check_splits(source.samples)
    if out.is_dir() and (out.resolve() == source.path.resolve() or holds_dataset(out)):
        raise InputError(f"{out} holds a dataset, and a pack needs a folder of its own. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        yield _existing_pack(out, table)


def _existing_pack(out: Path, table: str) -> reading.Pack | None:
    """The pack of `table` in `out`, if it has been begun. Any other file under a pack's names is refused."""
    table_path = out / reading.TABLE
    files = [path for path in reading.input_files(out).values() if os.path.lexists(path)]
    if files and table_path.is_file() and all(path.is_file() for path in files):
        if table_path.read_bytes() != table.encode():
            raise _other_data(out, "its samples or labels differ")
        return reading.Pack(out)
    table_is_ours = table_path.is_file() and table_path.read_bytes() == table.encode()
    if os.path.lexists(table_path) and not table_is_ours:
        files.append(table_path)
    if files:
        raise InputError(f"{files[0]} exists and is not part of a pack. Move it, or choose another --out.")
    return None


def _to_compare(source: Source, pack: reading.Pack, channels: tuple[str, ...]) -> list[str]:
    """The channels that must match. A new one comes from the same images only if all that are shared do."""
    if set(channels) <= set(pack.channels):
        return list(channels)
    shared = [name for name in pack.channels if name in source.channels]
    if pack.channels and not shared:
        raise InputError(
            f"The source has none of the channels in {pack.path} ({', '.join(pack.channels)}), so nothing shows "
            "that its images belong with them. Give a source that has one of those too, or choose another --out."
        )
    return shared


def _compare(source: Source, pack: reading.Pack, name: str, progress: Callable[[int], None]) -> Packed:
    packed = _scan(source, name, None, progress)
    if packed.fingerprint != pack.channel(name).fingerprint:
        raise _other_data(pack.path, f"its {name} images differ")
    pack.channel(name).verify_pixels()
    return packed


def _write_channel(source: Source, name: str, path: Path, table: str, progress: Callable[[int], None]) -> Packed:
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
        pixels = range(images.id.get_offset(), images.id.get_offset() + images.nbytes)
    add_seal(path, pixels)
    return packed


def _scan(source: Source, name: str, images: h5py.Dataset | None, progress: Callable[[int], None]) -> Packed:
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


def table_text(samples: pd.DataFrame) -> str:
    """The same bytes under any pandas, because they are fingerprinted."""
    times = {name: np.datetime_as_string(samples[name].to_numpy("datetime64[ns]")) for name in ("start", "end")}
    fluxes = [repr(flux) for flux in samples.peak_flux.tolist()]
    return samples.assign(**times, peak_flux=fluxes).to_csv(index=False, lineterminator="\n")


def _other_data(out: Path, difference: str) -> InputError:
    return InputError(f"{out} holds a pack of other data: {difference}. Choose another --out, or delete it.")
