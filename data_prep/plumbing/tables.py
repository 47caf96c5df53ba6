"""The one reader for CSV files that people have saved or typed."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Self

import numpy as np
import pandas as pd
from dateutil import parser as date_parser

from data_prep.plumbing.errors import InputError, some

MAX_BYTES = 256 * 2**20
MAX_LINE = 2**20  # bytes
MAX_CELLS = 25_000_000
HEADER_WITHIN = 50  # lines
DELIMITERS = ",;\t|"
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}(?!\d)")
UTC_NAME = re.compile(r"(?<![a-z])(UTC?|GMT|Z)(?![a-z])", re.IGNORECASE)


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
            raise self.error(line, f"{column} '{self.raw(column)[line][:80]}' {cause}")

    def rows(self, keep: pd.Series) -> Self:
        return replace(self, cells=self.cells[keep])

    def raw(self, column: str) -> pd.Series:
        """A column's cells, some of which may be empty."""
        if list(self.cells.columns).count(column_key(column)) != 1:
            raise InputError(
                f"{self.name} needs exactly one column named {column}. It has: {some(self.cells.columns, 20)}."
            )
        return self.cells[column_key(column)]

    def text(self, column: str) -> pd.Series:
        values = self.raw(column)
        if (values == "").any():
            raise self.error((values == "").idxmax(), f"{column} is empty. Fill it in or remove the row.")
        return values

    def numbers(self, column: str, unit: str = "", advice: str = "Write it like 1.88e-06.") -> pd.Series:
        """Each cell may end in `unit`."""
        values = self.text(column).str.replace("−", "-")
        if unit:
            values = values.str.removesuffix(unit).str.rstrip()
        self.refuse(~values.str.fullmatch(NUMBER), column, f"is not a number. {advice}")
        with_comma = values[values.str.contains(",", regex=False)]
        grouped = with_comma.str.fullmatch(THOUSANDS)
        if grouped.all() and (self.delimiter != ";" or values.str.contains(".", regex=False).any()):
            self.refuse(grouped, column, "may hold a decimal comma or thousands. Write it with a point.")
        numbers = values.str.replace(",", ".").map(float).astype(float)
        self.refuse(np.isinf(numbers), column, "is too large. Correct it.")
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
        advice = "Write it as 2014-01-31 12:00:00, in UTC or with an offset such as +01:00."
        self.refuse(times.isna(), column, f"is not a full date and time, or names a time zone. {advice}")
        return times


def _spelled_date(text: str, day_first: bool) -> np.datetime64:
    day_first = bool(day_first and DAY_AND_MONTH.search(text))
    text = UTC_NAME.sub(" ", text)  # dateutil takes UTC+1 for an hour behind UTC, and UTC +1 for UTC
    try:
        # dateutil fills gaps from `default`, so two defaults agree only on a complete date.
        first, second = (
            date_parser.parse(text, dayfirst=day_first, default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
        if first == second:
            return pd.to_datetime(first, utc=True).as_unit("ns").to_datetime64()
    except (ValueError, OverflowError):
        pass
    return np.datetime64("NaT", "ns")


def _zone(name: str | None, offset: int | None) -> tzinfo:
    """Only offsets count. Names are ambiguous, and dateutil would ignore them or read them by the local clock."""
    if name not in (None, "UTC"):  # which is dateutil's name for +00:00
        raise ValueError(f"Unknown time zone {name}")
    return timezone(timedelta(seconds=offset or 0))


def read_table(
    data: bytes, name: str, required: Sequence[str], advice: str = "Name those columns in its header."
) -> Table:
    """Read the table whose header is the first line that names all of `required`, or refuse with `advice`."""
    for start in range(0, len(data) - MAX_LINE, MAX_LINE):
        if all(data.find(ending, start, start + MAX_LINE) < 0 for ending in (b"\n", b"\r")):
            raise InputError(f"{name} has a line of over {MAX_LINE // 2**20} MB. Check that it is a CSV file.")
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")
    try:
        header_line, delimiter, header = _find_header(lines, name, required, advice)
        cells = _read_rows(lines, name, header_line, delimiter, header)
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise InputError(f"{name} is not valid CSV ({error}). Look for a stray quote.") from None
    return Table(name, cells, delimiter)


def _find_header(lines: Iterator[str], name: str, required: Sequence[str], advice: str) -> tuple[int, str, list[str]]:
    wanted = {column_key(column) for column in required}
    first = ""
    for number, line in enumerate(itertools.islice(lines, HEADER_WITHIN), start=1):
        first = first or line.strip()
        for delimiter in DELIMITERS:
            header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
            if wanted <= set(map(column_key, header)):
                return number, delimiter, header
    raise InputError(
        f"{name} has no header with the columns {', '.join(required)}. Its first line is '{first[:120]}'. {advice}"
    )


def _read_rows(lines: Iterator[str], name: str, header_line: int, delimiter: str, header: list[str]) -> pd.DataFrame:
    """A row at a time, keeping nothing of empty rows, or of the headers inside files that were joined."""
    width = len(header)
    headers = (header, ["\ufeff" + header[0], *header[1:]])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_numbers: list[int] = []
    cells: list[str] = []
    for raw in filter(any, reader):
        line, row = header_line + reader.line_num, list(map(str.strip, raw))
        if not any(row) or row in headers:
            continue
        if len(row) != width:
            if any(row[width:]):
                raise InputError(f"{name}, row {line}: more cells than the header's {width}. Check its separators.")
            row = (row + [""] * width)[:width]
        line_numbers.append(line)
        cells += row
        if len(cells) > MAX_CELLS:
            raise InputError(f"{name} is over the limit of {MAX_CELLS:,} cells. Remove unused columns, or split it.")
    if not cells:
        raise InputError(f"{name} has a header but no rows. Check that it was saved whole.")
    grid = np.array(cells, dtype=object).reshape(-1, width)
    return pd.DataFrame(grid, index=np.array(line_numbers), columns=[column_key(cell) for cell in header])
