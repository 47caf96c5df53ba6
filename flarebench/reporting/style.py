"""What all figures share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)  # Okabe–Ito, safe for colour blindness
GREY = "#666666"
RC: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "savefig.dpi": 150,
}


@dataclass
class Plot:
    name: str
    caption: str
    figure: Figure


def panels(rows: int, columns: int, width: float, height: float, **shared: bool | str) -> tuple[Figure, np.ndarray]:
    """A grid of axes; `width` and `height` are each panel's, in inches."""
    figure = Figure((columns * width + 0.6, rows * height + 0.7), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)  # type: ignore[call-overload]


def plain(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace("$", r"\$")
