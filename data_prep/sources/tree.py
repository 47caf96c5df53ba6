"""The files under a folder or in a zip, behind one interface. Zips are read in place, never unpacked."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath

from data_prep.plumbing.errors import InputError, some

MAX_FILES = 2_000_000  # the full dataset has about 360,000
MAX_ARCHIVE_BYTES = 100 * 2**30
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class Tree:
    """Folders are written with `/` on every system: absolute, or from the top of the zip."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def files(self) -> Iterator[tuple[str, str]]:
        """(folder, name) of each file that isn't hidden."""
        for count, (folder, name) in enumerate(self._all_files()):
            if count == MAX_FILES:
                raise InputError(f"{self.path} holds over {MAX_FILES:,} files. Give the dataset's own folder.")
            if not name.startswith(".") and "__MACOSX" not in folder:
                yield folder, name

    def read(self, folder: str, name: str, limit: int) -> bytes:
        """A file's bytes. Raises OSError if it is damaged or longer than `limit`."""
        with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (a Path per frame slows packing)
            _check_size(os.fstat(file.fileno()).st_size, limit)
            return file.readall()

    def path_of(self, folder: str) -> Path:
        """What to give a command, to name one of the folders."""
        return Path(folder)

    def close(self) -> None:
        pass

    def _all_files(self) -> Iterator[tuple[str, str]]:
        def fail(error: OSError) -> None:
            raise error

        root = os.path.abspath(self.path)  # noqa: PTH100 (a link keeps its own name)
        for native, children, names in os.walk(root, onerror=fail, followlinks=True):
            folder = PurePath(native).as_posix()
            children[:] = sorted(c for c in children if not c.startswith(".") and not _loops(Path(folder, c)))
            yield from ((folder, name) for name in names)


class ZipTree(Tree):
    """A zip, or one folder in it."""

    def __init__(self, archive: Path, inner: Path) -> None:
        super().__init__(archive / inner)
        self._archive = archive
        try:
            self._zip = zipfile.ZipFile(archive)
        except ZIP_DAMAGE:
            raise InputError(f"{archive} is not a zip, or is truncated. Download or copy it again.") from None
        prefix = "".join(f"{part}/" for part in inner.parts)
        self._members = {}
        for member in self._zip.infolist():
            path = member.filename.replace("\\", "/")  # as some Windows tools write them
            folder, _, name = path.rpartition("/")
            if name and path.startswith(prefix):
                self._members[folder, name] = member
        if prefix and not self._members:
            tops = sorted({name.split("/")[0] for name in self._zip.namelist()})
            self.close()
            raise InputError(f"{archive} has no folder {inner}. At its top it has: {some(tops)}.")
        if sum(member.file_size for member in self._members.values()) > MAX_ARCHIVE_BYTES:
            self.close()
            raise InputError(f"{self.path} holds over {MAX_ARCHIVE_BYTES // 2**30} GB. Unpack it and give the folder.")

    def read(self, folder: str, name: str, limit: int) -> bytes:
        member = self._members[folder, name]
        _check_size(member.file_size, limit)
        try:
            return self._zip.read(member)
        except ZIP_DAMAGE as error:
            raise OSError(f"unreadable in the zip: {error}") from None

    def path_of(self, folder: str) -> Path:
        return self._archive / folder

    def close(self) -> None:
        self._zip.close()

    def _all_files(self) -> Iterator[tuple[str, str]]:
        return iter(self._members)


def open_tree(path: Path) -> Tree:
    """A folder, a zip, or a folder in a zip, as in `archive.zip/SDOBenchmark_full`."""
    if path.is_dir():
        return Tree(path)
    for archive in (path, *path.parents):
        if archive.is_file():
            return ZipTree(archive, path.relative_to(archive))
    raise InputError(f"{path} does not exist. Give a dataset's folder or zip.")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise OSError(f"larger than the limit of {limit // 2**20} MB")


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)
