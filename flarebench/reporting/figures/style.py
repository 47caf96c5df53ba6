"""What all figures share: sizes for a journal's columns, and type that stays legible at them."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ONE_COLUMN, TWO_COLUMNS = 3.4, 7.0  # inches
# Okabe and Ito's, and then Tol's muted ones: both are safe for colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#44AA99")
GREY = "#666666"
RC: Any = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "savefig.dpi": 200,
}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure
    number: int | None = None  # in the study


def panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    """A grid of axes, in a figure of that many inches."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def squares(count: int, below: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """One panel in a column, or rows of up to three across the page, with inches left `below` for a legend."""
    columns = 2 if count == 4 else min(3, count)
    rows, width = math.ceil(count / columns), ONE_COLUMN if count == 1 else TWO_COLUMNS
    figure, grid = panels(rows, columns, width, rows * min(2.6, 0.95 * width / columns) + below, **options)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def plain(text: str, width: int = 40) -> str:
    """Users' text on at most three lines, kept from being read as mathematics."""
    unit_kept = text.replace(" Å", "\N{NO-BREAK SPACE}Å")
    lines = textwrap.fill(unit_kept, width, max_lines=3, placeholder=" …")
    return lines.replace("\N{NO-BREAK SPACE}", " ").replace("$", r"\$")
