"""Which forecasters a figure shows, and the colour that each model keeps in all of them."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flarebench.reporting.baselines import BASELINES
from flarebench.reporting.entries import Entry
from flarebench.reporting.figures.style import COLOURS, GREY, ONE_COLUMN, plain
from flarebench.reporting.findings import Findings
from flarebench.reporting.names import Name

COLOUR_ORDER = ("resnet50", "googlenet", "physical", "densenet121", "stats", "resnet18", "core", "blend")
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^Dv"


@dataclass(frozen=True)
class Look:
    """A method's. Those of one model share the colour, and differ in dashes and marker."""

    method: Name
    label: str
    colour: str
    turn: int  # among those of its colour

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": DASHES[self.turn % len(DASHES)]}

    @property
    def marker(self) -> str:
        return MARKERS[self.turn % len(MARKERS)]

    def find(self, entries: Iterable[Entry]) -> Entry | None:
        return next((entry for entry in entries if entry.chosen and entry.name.method == self.method), None)


def family_colours(findings: Findings) -> dict[str, str]:
    """Our own models have the same colours in every report. Variants and other models take those left."""
    names = [group.name for group in findings.cohort.groups] + [outsider.name for outsider in findings.outsiders]
    families = list(dict.fromkeys(name.family for name in names))
    fixed = {model: colour for model, colour in zip(COLOUR_ORDER, COLOURS, strict=False) if model in families}
    spare = itertools.cycle([colour for colour in COLOURS if colour not in fixed.values()])
    colours = {family: fixed.get(family) or next(spare) for family in families}
    return colours | {name.family: GREY for name in BASELINES}


def leaders(findings: Findings, most: int, baselines: int) -> list[Look]:
    """Each scenario's best and all outsiders, then the runners-up until there are `most`, then the best baselines."""
    rankings = [ranking.chosen for ranking in findings.rankings.values()]
    by_place = [each.name for place in itertools.zip_longest(*rankings) for each in place if each]
    always = [standings[0].name for standings in rankings] + [outsider.name for outsider in findings.outsiders]
    methods = list(dict.fromkeys(name.method for name in always + by_place))
    methods = methods[: max(most, len({name.method for name in always}))]
    order = list(dict.fromkeys(each.name.method for standings in rankings for each in standings))
    methods = sorted(methods, key=order.index) + [each.name for each in findings.headline.baselines[:baselines]]

    colours, turns, looks = family_colours(findings), Counter[str](), []
    for method in methods:
        labels = {name.label for name in by_place if name.method == method}
        colour = colours[method.family]
        looks.append(Look(method, labels.pop() if len(labels) == 1 else method.label, colour, turns[colour]))
        turns[colour] += 1
    return looks


def legend_height(looks: list[Look], panels: int) -> float:
    return 0.15 + 0.16 * len(looks) / (1 if panels == 1 else 2)


def add_legend(figure: Figure, looks: list[Look], lines: bool = True, markers: bool = False) -> None:
    keys = [Line2D([], [], marker=look.marker if markers else "", **look.line) for look in looks]
    if not lines:
        for key in keys:
            key.set_linestyle("")
    columns = 1 if figure.get_figwidth() <= ONE_COLUMN else 2
    labels = [plain(look.label, 52) for look in looks]
    figure.legend(keys, labels, loc="outside lower center", ncols=columns, handlelength=3)
