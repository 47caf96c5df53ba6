"""A checksum of all of an HDF5 file but its pixels, because one flipped bit there can hang or crash the library.

It follows the end of the HDF5 data, where other readers don't look.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO

import xxhash

MARK = b"flaresum"
SEAL = struct.Struct("<QQ16s8s")  # where the pixels begin and end, the checksum, the mark


def add_seal(path: Path, pixels: range) -> None:
    with path.open("rb+") as file:
        checksum = _checksum(file, pixels.start, pixels.stop, path.stat().st_size)
        file.seek(0, os.SEEK_END)
        file.write(SEAL.pack(pixels.start, pixels.stop, checksum, MARK))


def seal_is_broken(path: Path) -> bool:
    """A file need not have a seal: the first packs had none, and editing with h5py removes it."""
    size = path.stat().st_size - SEAL.size
    if size < 0:
        return False
    with path.open("rb") as file:
        file.seek(size)
        start, stop, checksum, mark = SEAL.unpack(file.read())
        return mark == MARK and not (start <= stop <= size and checksum == _checksum(file, start, stop, size))


def _checksum(file: BinaryIO, start: int, stop: int, size: int) -> bytes:
    file.seek(0)
    before = file.read(start)
    file.seek(stop)
    return xxhash.xxh3_128_digest(before + file.read(size - stop))
