"""A table as LaTeX that needs only `booktabs`, and fits the page of an `article`.

Every column is a paragraph of a set width, so nothing overflows. A table that is too wide or too long is continued.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd

from flarebench.reporting.tables.table import EMPTY, Table

PAGE_WIDTH = 345  # pt
PADDING = 3  # pt, on each side of a cell
NAME_WIDTH = 80  # pt, the least for the first column, which may wrap
MOST_LINES = 38  # beside the caption and the headings of sections
MOST_FLOATS = 8  # before a \clearpage, since LaTeX can hold back only a few dozen
WIDTHS = {
    character: width
    for characters, width in ((".,[]il'", 2.4), (" ()-/fjrstI", 3.3), ("0123456789", 4.25), ("mw±+=%&#@<>−", 7.1))
    for character in characters
}
SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "°": r"$^\circ$",
    "²": "$^2$",
    "–": "--",
    "Å": r"\AA{}",
    "≈": r"$\approx$",
    "″": "$''$",
    "\n": " ",
}
GREEK_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega")
PDFLATEX_KNOWS = re.compile("[ -~ßøØæÆłŁµ×‘’“”—…]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")  # noqa: RUF001


def latex(table: Table, note: str) -> str:
    assert table.shown is not None
    cells = table.shown
    if table.sections in cells:
        cells = cells.set_index(table.sections)
    parts: list[str] = []
    for columns in _column_blocks(cells):
        block = cells[columns]
        parts += _pages(block[(block.iloc[:, 1:] != EMPTY).any(axis=1)], table.sections in table.shown)
    first = f"\\caption{{{escape(f'{table.caption} {note}')}}}\n\\label{{tab:{table.name}}}"
    further = "\\addtocounter{table}{-1}\n\\caption[]{(continued)}"
    floats = [
        f"\\begin{{table}}[htbp]\n{further if k else first}\n\\smallskip\\centering\\footnotesize"
        f"\\setlength{{\\tabcolsep}}{{{PADDING}pt}}\n{part}\n\\end{{table}}\n"
        for k, part in enumerate(parts)
    ]
    return "\\clearpage\n".join("".join(floats[k : k + MOST_FLOATS]) for k in range(0, len(floats), MOST_FLOATS))


def escape(text: str) -> str:
    return "".join(map(_symbol, _with_minus(text)))


def _with_minus(text: str) -> str:
    return re.sub(r"(?<![\w=.])-(?=\d)", "−", text)


def _symbol(character: str) -> str:
    if character in SYMBOLS:
        return SYMBOLS[character]
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (?!OMICRON)(\w+)", unicodedata.name(character, ""))
    name = greek[2].lower().replace("lamda", "lambda") if greek else ""
    if greek and greek[1] == "SMALL":
        return f"$\\{name}$"
    if name.title() in GREEK_CAPITALS:
        return f"$\\{name.title()}$"
    if PDFLATEX_KNOWS.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    return f"\\ifdefined\\Umathchar {character}\\else[U+{ord(character):04X}]\\fi{{}}"  # XeLaTeX and LuaLaTeX have it


def _width(text: str) -> float:
    """In pt, of Computer Modern at 8 pt, and rather too much than too little."""
    return sum(WIDTHS.get(each, 6.6 if each.isupper() else 4.6) for each in _with_minus(text))


def _column_width(column: pd.Series) -> float:
    """Its cells stay on one line, but its heading may wrap."""
    texts = [*column.unique(), *textwrap.wrap(str(column.name), 7, break_long_words=False)]
    return min(math.ceil(max(map(_width, texts))) + 1, PAGE_WIDTH / 2)


def _column_blocks(cells: pd.DataFrame) -> list[list[str]]:
    """As many columns as fit beside the first, which each block repeats."""
    first, *others = cells.columns
    room = PAGE_WIDTH - min(NAME_WIDTH, _column_width(cells[first]))
    blocks, used = [[first]], 0.0
    for name in others:
        needed = _column_width(cells[name]) + 2 * PADDING
        if used + needed > room:
            blocks.append([first])
            used = 0
        blocks[-1].append(name)
        used += needed
    return blocks


def _pages(cells: pd.DataFrame, sectioned: bool) -> Iterator[str]:
    first, *others = (_column_width(column) for _, column in cells.items())
    widths = [min(first, PAGE_WIDTH - sum(others) - 2 * PADDING * len(others)), *others]
    heights = np.cumsum([max(map(_lines, row, widths)) for row in cells.to_numpy()])
    count = math.ceil(heights[-1] / MOST_LINES)
    for _, page in cells.groupby((heights - 1) * count // heights[-1]):  # of equal length, so that none is a stub
        body = []
        for heading, section in page.groupby(level=0, sort=False) if sectioned else [("", page)]:
            if heading:
                body.append(
                    f"\\addlinespace\\multicolumn{{{len(widths)}}}{{@{{}}l}}{{\\emph{{{escape(heading)}}}}} \\\\"
                )
            body += map(_row, section.to_numpy().tolist())
        yield _tabular(list(cells.columns), widths, body)


def _lines(text: str, width: float) -> int:
    """Wrapped lines are seldom full."""
    return 1 if _width(text) <= width else math.ceil(1.25 * _width(text) / width)


def _tabular(header: list[str], widths: list[float], body: list[str]) -> str:
    columns = "".join(f"p{{{width:.0f}pt}}" for width in widths)
    lines = [f"\\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\toprule", _row(header), r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _row(cells: list[str]) -> str:
    first, *others = map(_breakable, cells)
    return " & ".join([f"\\raggedright {first}", *(f"\\raggedleft {cell}" for cell in others)]) + r" \tabularnewline"


def _breakable(text: str) -> str:
    """TeX breaks lines only at spaces, so give a long word places to break, and keep a wavelength with its unit."""
    pieces = re.sub(r"\S{14,}", lambda word: "\0".join(textwrap.wrap(word[0], 6)), text).split("\0")
    return r"\allowbreak{}".join(map(escape, pieces)).replace(r" \AA", r"~\AA")
