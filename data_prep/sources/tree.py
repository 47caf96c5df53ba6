"""The files under a folder or in a zip, behind one interface. Zips are read in place, never unpacked."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from data_prep.plumbing.errors import InputError

MAX_FILES = 2_000_000  # the full dataset has about 360,000
MAX_ARCHIVE_BYTES = 100 * 2**30


class Tree:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a dataset's folder or zip.")
        self.path = path
        self._zip = None if path.is_dir() else _open_zip(path)

    def close(self) -> None:
        if self._zip:
            self._zip.close()

    def files(self) -> Iterator[tuple[str, str]]:
        """(folder, name) of each file that isn't hidden. Folders are absolute, or as named in the zip."""
        for count, (folder, name) in enumerate(self._zip_files(self._zip) if self._zip else self._walk()):
            if count == MAX_FILES:
                raise InputError(f"{self.path} holds over {MAX_FILES:,} files. Give the dataset's own folder.")
            if not name.startswith(".") and "__MACOSX" not in folder:
                yield folder, name

    def read(self, folder: str, name: str, limit: int) -> bytes:
        """A file's bytes. Raises OSError if it is damaged or longer than `limit`."""
        path = f"{folder}/{name}".removeprefix("/" if self._zip and not folder else "")
        too_large = OSError(f"larger than the limit of {limit // 2**20} MB")
        if self._zip is None:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path per frame slows packing)
                if os.fstat(file.fileno()).st_size > limit:
                    raise too_large
                return file.readall()
        if self._zip.getinfo(path).file_size > limit:
            raise too_large
        try:
            return self._zip.read(path)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError(f"unreadable in the zip: {error}") from None

    @staticmethod
    def _zip_files(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
        for member in archive.namelist():
            folder, _, name = member.rpartition("/")
            if name:
                yield folder, name

    def _walk(self) -> Iterator[tuple[str, str]]:
        def fail(error: OSError) -> None:
            raise error

        root = os.path.abspath(self.path)  # noqa: PTH100 (a link keeps its own name)
        for folder, children, names in os.walk(root, onerror=fail, followlinks=True):
            here = Path(folder)
            children[:] = sorted(c for c in children if not c.startswith(".") and not _loops(here / c))
            yield from ((folder, name) for name in names)


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path} is not a zip, or is truncated. Download or copy it again.") from None
    if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
        archive.close()
        raise InputError(f"{path} holds over {MAX_ARCHIVE_BYTES // 2**30} GB. Unpack it and give the folder.")
    return archive
