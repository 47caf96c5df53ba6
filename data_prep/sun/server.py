"""JSOC's public archives or a mirror, and the cache of what they sent."""

from collections import Counter
from pathlib import Path

from filelock import FileLock

from data_prep.plumbing.downloads import Damaged, NotOnServer, Unreachable, cache_folder, download
from data_prep.plumbing.errors import InputError
from data_prep.sun.names import Slot

JSOC_URL = "https://jsoc1.stanford.edu/data"
FITS_BLOCK = 2880  # bytes
MOST_FAILURES = 8  # in a row, before an instrument's archive counts as down
MOST_GAPS = 60  # before an address that has never given a file counts as wrong
MEGABYTES_PER_FILE = 1.1


class Down(InputError):
    """The archive was not asked, because it has stopped answering."""


class Server:
    def __init__(self, url: str, cache: Path) -> None:
        self.folder = cache_folder(cache, "sdo", url, JSOC_URL)
        # A mirror may keep JSOC's /data or drop it. The first file shows which.
        self._roots = [url] if url.endswith("/data") else [url, f"{url}/data"]
        self._answered = False
        self._failures: Counter[str] = Counter()
        self._gaps, self._has_files = 0, any(self.folder.rglob("*.fits"))

    def fetch(self, slot: Slot) -> Path | None:
        """The cached file, or else the nearest that the server has."""
        if path := self._cached(slot):
            return path
        if self._failures[slot.instrument] >= MOST_FAILURES:
            raise Down
        if self._gaps >= MOST_GAPS and not self._has_files:
            raise Down(f"It had none of the first {MOST_GAPS}: check --images, or start at another date.")
        try:
            path = self._download(slot)
        except InputError as error:
            if isinstance(error, Unreachable) and not self._answered:  # each further file would wait in vain
                self._failures.update(AIA=MOST_FAILURES, HMI=MOST_FAILURES)
            self._answered |= not isinstance(error, Unreachable)
            self._failures[slot.instrument] += 1
            raise
        self._answered, self._failures[slot.instrument] = True, 0
        self._gaps += path is None
        self._has_files |= path is not None
        return path

    def announce(self, slots: list[Slot]) -> str:
        count = sum(not self._cached(slot) for slot in slots)
        megabytes = count * MEGABYTES_PER_FILE
        size = f"{megabytes:.0f} MB" if megabytes < 1000 else f"{megabytes / 1000:.1f} GB"
        return f"Downloading up to {count:,} files, about {size}, into {self.folder}" if count else ""

    def discard(self, path: Path) -> None:
        """So that the next run fetches it again."""
        path.unlink(missing_ok=True)

    def _cached(self, slot: Slot) -> Path | None:
        return next((self.folder / name for name in slot.names() if (self.folder / name).is_file()), None)

    def _download(self, slot: Slot) -> Path | None:
        # Another command may share the cache. A file serves one channel and step, so the others needn't wait.
        with FileLock(self.folder / f".{slot.channel}-{slot.step}.lock"):
            for name in slot.names():
                for root in self._roots:
                    try:
                        download(f"{root}/{name}", self.folder / name, _check_fits)
                    except NotOnServer:
                        continue
                    self._roots = [root]
                    return self.folder / name
        return None


def _check_fits(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(6) != b"SIMPLE":
            raise Damaged("it is not a FITS file")
    if path.stat().st_size % FITS_BLOCK:
        raise Damaged("it is cut off")
