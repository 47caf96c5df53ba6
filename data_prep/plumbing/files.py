"""Writing files so that they appear whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# A leading minus is harmless only before figures, as in "-0.5 ± 0.1 (0.2)".
FORMULA = r"^([=+@\t\r]|-(?![\d.]+(e[+-]?\d+)?( ± [\d.]+ \(-?[\d.]+\))?( \*)?$))"


def user_path(text: str | Path) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on an unknown ~user)


@contextmanager
def atomic(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a path to write, and move it to `path` on success. `sync` also guards against a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        if sync:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, sync: bool = True) -> None:
    with atomic(path, sync) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def csv_text(table: pd.DataFrame) -> str:
    """Floats keep every digit. Text that a spreadsheet would run as a formula gets a leading quote."""
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        table[column] = table[column].replace(FORMULA, r"'\1", regex=True)
    return table.to_csv(index=False, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame, sync: bool = True) -> None:
    write_text(path, csv_text(table), sync)
