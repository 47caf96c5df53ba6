"""What both kinds of report share."""

from pathlib import Path

from data_prep.plumbing.downloads import Damaged

MAX_BYTES = 2**20  # the busiest day's events take about 30 kB
SYNTHETIC = "# SYNTHETIC"  # our mark of a generated report


def read_report(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise Damaged(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if text.lstrip().startswith("<"):
        raise Damaged("it is a web page")
    return text


def full_number(number: int) -> str:
    """The reports print a region's last four digits: 2192 is 12192."""
    return str(10_000 + number % 10_000)
