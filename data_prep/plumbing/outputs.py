"""The one rule for users' folders: a command replaces or deletes a file only if it is as that command wrote it."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import xxhash

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import atomic


class Outputs:
    """A command's files under `folder`. A hidden ledger there has a line for each: its hash and its name."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command
        self._ledger = folder / f".flarebench-{command}"
        self._lines = set(self._ledger.read_bytes().splitlines()) if self._ledger.exists() else set()

    def claim(self, *paths: Path) -> None:
        """Refuse if one of `paths` is someone else's. Call it before the work, so that a refusal costs nothing."""
        for path in paths:
            if os.path.lexists(path) and not self._is_ours(path):
                raise InputError(
                    f"{path} exists and is not as {self.command} wrote it, so it won't be overwritten. "
                    "Move it, or choose another --out."
                )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a path to write, and move it to `path` on success."""
        with atomic(path, sync=False) as partial:
            yield partial
            self.claim(path)
            line = self._line(path, partial)
            self._lines.add(line)
            with self._ledger.open("ab") as ledger:  # appending lets commands share a folder
                ledger.write(line + b"\n")

    def write_text(self, path: Path, text: str) -> None:
        with self.writing(path) as partial:
            partial.write_text(text, encoding="utf-8", newline="\n")

    def keep_only(self, paths: Collection[Path]) -> None:
        """Delete what the command wrote earlier, other than `paths`. It looks only inside the folder."""
        for path in sorted({*self.folder.glob("*"), *self.folder.glob("*/*")} - set(paths)):
            if self._is_ours(path):
                path.unlink()

    def _is_ours(self, path: Path) -> bool:
        listed = any(line.endswith(b" " + self._name(path)) for line in self._lines)
        return listed and path.is_file() and not path.is_symlink() and self._line(path, path) in self._lines

    def _line(self, path: Path, content: Path) -> bytes:
        return xxhash.xxh3_64_hexdigest(content.read_bytes()).encode() + b" " + self._name(path)

    def _name(self, path: Path) -> bytes:
        return quote(os.fsencode(path.relative_to(self.folder).as_posix())).encode()
