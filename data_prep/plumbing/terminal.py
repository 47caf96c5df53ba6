"""Text that fits the terminal, or 100 columns in a log."""

import io
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pandas as pd

LOG_WIDTH = 100
NUMBER = r"[-–]|-?\d\.\d+"


def width(stream: TextIO | None = None) -> int:
    return shutil.get_terminal_size().columns if (stream or sys.stdout).isatty() else LOG_WIDTH


def wrapped(lines: Iterable[str], stream: TextIO | None = None) -> str:
    """A path is never broken, so that it can be copied."""
    wrapper = textwrap.TextWrapper(width(stream), break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in "\n".join(lines).split("\n"))


def note(*lines: str) -> None:
    if lines:
        print(wrapped(lines, sys.stderr), file=sys.stderr)


def table_text(cells: "pd.DataFrame") -> str:
    """Where the columns don't fit, the widest fold onto further lines."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for name, column in cells.astype(str).items():
        numeric = column.str.fullmatch(NUMBER).all()
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in cells.astype(str).itertuples(index=False):
        table.add_row(*row)
    text = io.StringIO()
    Console(file=text, width=width(), color_system=None, markup=False, emoji=False, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
