"""The one reader for CSV files that people have saved or typed."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from dateutil import parser as date_parser

from data_prep.plumbing.errors import InputError, some

MAX_BYTES = 256 * 2**20
HEADER_WITHIN = 50  # lines
DELIMITERS = ",;\t|"
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}(?!\d)")


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().strip("\"'").lower())


@dataclass(frozen=True)
class Table:
    """Cells as text, indexed by their line in the file, and parsed a column at a time."""

    name: str
    cells: pd.DataFrame
    delimiter: str

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.cells

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, row {line}: {cause}")

    def refuse(self, bad: pd.Series, column: str, cause: str) -> None:
        """Raise for the first row where `bad` holds."""
        if bad.any():
            line = bad.idxmax()
            raise self.error(line, f"{column} '{self.cells.at[line, column_key(column)]}' {cause}")

    def text(self, column: str) -> pd.Series:
        if list(self.cells.columns).count(column_key(column)) != 1:
            raise InputError(
                f"{self.name} needs exactly one column named {column}. It has: {some(self.cells.columns, 20)}."
            )
        values = self.cells[column_key(column)]
        if (values == "").any():
            raise self.error((values == "").idxmax(), f"{column} is empty. Fill it in or remove the row.")
        return values

    def numbers(self, column: str) -> pd.Series:
        values = self.text(column).str.replace("−", "-")
        self.refuse(~values.str.fullmatch(NUMBER), column, "is not a number. Write it like 1.88e-06.")
        grouped, commas = values.str.fullmatch(THOUSANDS), values.str.contains(",")
        if grouped.sum() == commas.sum() and (self.delimiter != ";" or values.str.contains(r"\.").any()):
            self.refuse(grouped, column, "may hold a decimal comma or thousands. Write it with a point.")
        numbers = values.str.replace(",", ".").map(float).astype(float)
        self.refuse(~numbers.map(math.isfinite), column, "is too large. Correct it.")
        return numbers

    def dates(self, *columns: str) -> list[pd.Series]:
        """UTC times. Day and month are told apart only if some cell of these columns proves their order."""
        texts = [self.text(column) for column in columns]
        pairs = pd.concat(texts).str.extract(DAY_AND_MONTH).dropna().astype(int)
        day_first, month_first = (pairs > 12).any()
        if day_first == month_first and (pairs[0] != pairs[1]).any():
            line = (pairs[0] != pairs[1]).idxmax()
            raise self.error(line, "day and month can't be told apart. Write dates as 2014-01-31 12:00:00.")
        return [self._dates(column, text, day_first) for column, text in zip(columns, texts, strict=True)]

    def _dates(self, column: str, text: pd.Series, day_first: bool) -> pd.Series:
        iso = text.where(text.str.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d"))
        times = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
        times = times.dt.tz_localize(None).dt.as_unit("ns")
        for line in times.index[times.isna()]:
            times[line] = _spelled_date(text[line], day_first)
        self.refuse(times.isna(), column, "is not a full date and time. Write it as 2014-01-31 12:00:00.")
        return times


def _spelled_date(text: str, day_first: bool) -> np.datetime64:
    day_first = bool(day_first and DAY_AND_MONTH.search(text))
    try:
        # dateutil fills gaps from `default`, so two defaults agree only on a complete date.
        first, second = (
            date_parser.parse(text, dayfirst=day_first, default=default)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
        if first == second:
            return pd.to_datetime(first, utc=True).as_unit("ns").to_datetime64()
    except (ValueError, OverflowError):
        pass
    return np.datetime64("NaT", "ns")


def read_table(data: bytes, name: str, required: Sequence[str]) -> Table:
    """Read the table whose header is the first line that names all of `required`."""
    try:
        lines = io.StringIO(data.decode("utf-8-sig"), newline=None).readlines()
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    try:
        skipped, delimiter, header = _find_header(lines, name, required)
        reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
        numbered = [(skipped + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{name} is not valid CSV ({error}). Look for a stray quote.") from None
    rows = {line: row for line, row in numbered if any(row)}
    if not rows:
        raise InputError(f"{name} has a header but no rows. Check that it was saved whole.")
    width = len(header)
    for line, row in rows.items():
        if any(row[width:]):
            raise InputError(f"{name}, row {line}: more cells than the header's {width}. Check its separators.")
    padded = [(row + [""] * width)[:width] for row in rows.values()]
    return Table(name, pd.DataFrame(padded, index=list(rows), columns=header), delimiter)


def _find_header(lines: list[str], name: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    wanted = {column_key(column) for column in required}
    for number, line in enumerate(lines[:HEADER_WITHIN], start=1):
        for delimiter in DELIMITERS:
            header = [column_key(cell) for cell in next(csv.reader([line], delimiter=delimiter))]
            if wanted <= set(header):
                return number, delimiter, header
    first = next((line.strip()[:120] for line in lines if line.strip()), "")
    raise InputError(
        f"{name} has no header with the columns {', '.join(required)}. Its first line is '{first}'. "
        "Name those columns in its header."
    )
