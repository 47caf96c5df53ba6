"""The table of samples, and the flare classes that its fluxes fall into."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from data_prep.plumbing.tables import Table, read_table

COLUMNS = ["id", "region", "split", "start", "end", "peak_flux"]
CLASSES = ("0", "C", "M")
CLASS_FLUX = (1e-6, 1e-5)  # W/m², where C and M begin
CLASS_EXPONENT = {"A": -8, "B": -7, "C": -6, "M": -5, "X": -4}
NO_FLARE = 1e-9  # the dataset's label for a window without one
UNLABELLED = "unlabelled"  # an optional column, with the reason why a sample has no label
MAX_FLUX = 1e-2  # the largest flare on record is about 4e-3


def goes_flux(letter: str, number: str) -> float:
    """W/m² of a class such as M and 3.0. Parsed, not multiplied, so that it equals 3e-5 to the last bit."""
    return float(f"{number}e{CLASS_EXPONENT[letter.upper()]}")


def flare_class(peak_flux: ArrayLike) -> np.ndarray:
    """Index into `CLASSES`. A flux exactly on a boundary belongs to the stronger class."""
    return np.digitize(np.asarray(peak_flux, dtype=float), CLASS_FLUX)


def read_meta_data(data: bytes, name: str, need_labels: bool) -> pd.DataFrame:
    """One `meta_data.csv` as id, region, start, end and peak_flux (NaN where a row has no label).

    With `need_labels`, rows that say why they have none are left out, and any other is refused.
    """
    table = read_table(data, name, ["id", "start", "end"] + ["peak_flux"] * need_labels)
    if need_labels and UNLABELLED in table:
        table = replace(table, cells=table.cells[(table.cells[[UNLABELLED]] == "").all(axis=1)])
    ids = table.text("id")
    table.refuse(~ids.str.fullmatch(r"[^\W_]+_[\w.-]+"), "id", "is not <region>_<sample folder>. Correct it.")
    table.refuse(ids.duplicated(), "id", "occurs twice. Keep one of the rows.")
    start, end = table.dates("start", "end")
    table.refuse(end <= start, "end", "is not after start. Correct the dates.")
    flux = _peak_flux(table, need_labels) if "peak_flux" in table else np.nan
    region = ids.str.split("_").str[0]
    return pd.DataFrame({"id": ids, "region": region, "start": start, "end": end, "peak_flux": flux})


def _peak_flux(table: Table, need_labels: bool) -> pd.Series:
    if not need_labels:  # a window that is still open has no label yet
        table = replace(table, cells=table.cells[(table.cells[["peak_flux"]] != "").any(axis=1)])
    fluxes = table.numbers("peak_flux")
    table.refuse(fluxes <= 0, "peak_flux", "is not positive. Write 1e-09 for no flare.")
    table.refuse(fluxes > MAX_FLUX, "peak_flux", "is beyond any flare. Give it in W/m².")
    return fluxes


def class_counts(samples: pd.DataFrame, by: str = "split") -> pd.DataFrame:
    """Samples and regions for each value of `by`, in all and per class."""
    classes = flare_class(samples.peak_flux)
    parts = {f"class {name}": samples[classes == k] for k, name in enumerate(CLASSES)} | {"all": samples}
    counts = {
        (name, unit): part.groupby(by)[column].nunique()
        for name, part in parts.items()
        for unit, column in (("samples", "id"), ("regions", "region"))
    }
    return pd.DataFrame(counts).fillna(0).astype(int).sort_index(ascending=False)
