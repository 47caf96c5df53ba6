"""Figures of the results."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flarebench.data.scenarios import JOINT, STUDY_SCENARIOS, parse_scenario
from flarebench.models.settings import LINEAR, STATS
from flarebench.reporting.analysis import Analysis, Entry
from flarebench.reporting.cohorts import Cohort
from flarebench.reporting.study import REPORTED
from flarebench.reporting.style import COLOURS, GREY, Plot, panels, plain
from flarebench.reporting.tables import TITLES
from flarebench.verification import skill

MOST_RANKED = 15
MOST_CURVES = 3
BELOW: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.22)}
RANK_COLOURS = {"best": COLOURS[1], "tied": COLOURS[0], "worse": "#aaaaaa", "unknown": GREY}
RANK_NAMES = {
    "best": "best",
    "tied": "tied with the best",
    "worse": "worse",
    "unknown": "too few regions to tell",
}


def score_figures(cohort: Cohort, analyses: list[Analysis]) -> list[Plot]:
    study = [analysis for analysis in analyses if analysis.scenario in STUDY_SCENARIOS] or analyses
    caption = "Gini of the leading models. Bars: 95% intervals over active regions. Ticks: single repeats."
    plots = [Plot("ranking", caption, _ranking(study))]
    band = " Shaded: the range that the study reports on the full dataset." * cohort.matches_study
    for number, name in ((4, "tss"), (5, "gini")):
        caption = f"Figure {number}. Test {TITLES[name]} by channel; boxes and dots show the repeats.{band}"
        plots.append(Plot(f"figure{number}_{name}", caption, _boxes(cohort, study, name)))
    curves = {
        "roc": ("ROC curves of the leading models, averaged over repeats.", _roc),
        "reliability": (
            "Observed against forecast probability, in five bins; marker area follows the count.",
            _reliability,
        ),
        "thresholds": (
            "TSS against the probability threshold. Dots: the TSS at the thresholds that were used.",
            _thresholds,
        ),
    }
    plots += [Plot(name, caption, _per_scenario(analyses, draw)) for name, (caption, draw) in curves.items()]
    if any(group["model"] not in LINEAR for group in cohort.groups):
        plots.append(
            Plot(
                "learning",
                "Learning curves of the leading networks, one line per run.",
                _learning(cohort, analyses),
            )
        )
    return plots


def _label(entry: Entry) -> str:
    channels = entry.group["channel"].split("+")
    return plain(entry.group.name if len(channels) < 3 else f"{len(channels)} channels {entry.group.model}")


def _repeats(entry: Entry, name: str) -> list[float]:
    return [float(repeat.statistic(name, None)) for repeat in entry.repeats]


def _ranking(analyses: list[Analysis]) -> Figure:
    longest = min(MOST_RANKED, max(len(analysis.compared) for analysis in analyses))
    figure, (row,) = panels(1, len(analyses), 4.0, 0.8 + 0.22 * longest)
    ranks = set()
    for axes, analysis in zip(row, analyses, strict=True):
        entries = analysis.compared[:MOST_RANKED]
        for y, entry in enumerate(entries):
            ranks.add(entry.row["gini_rank"])
            colour, values = RANK_COLOURS[entry.row["gini_rank"]], _repeats(entry, "gini")
            axes.plot([entry.row["gini_low"], entry.row["gini_high"]], [y, y], color=colour, linewidth=1.5)
            axes.plot(entry.row["gini"], y, "o", color=colour, markersize=5)
            if len(values) > 1:
                axes.plot(values, [y] * len(values), "|", color="black", markersize=6, markeredgewidth=0.6)
        title = f"{parse_scenario(analysis.scenario).title} ({entries[0].row['positive_regions']} event regions)"
        axes.set(
            yticks=range(len(entries)),
            yticklabels=map(_label, entries),
            ylim=(longest - 0.5, -0.7),
            xlabel="Gini",
            title=title,
        )
        axes.grid(axis="x")
    keys = [
        Line2D([], [], marker="o", color=RANK_COLOURS[r], label=name) for r, name in RANK_NAMES.items() if r in ranks
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), fontsize=9)
    return figure


def _boxes(cohort: Cohort, analyses: list[Analysis], name: str) -> Figure:
    models = [model for model in cohort.models if any(e.group.model == model for a in analyses for e in a.entries)]
    channels = cohort.channels
    figure, grid = panels(len(analyses), len(models), max(2.2, 0.3 * len(channels)), 2.2, sharex=True, sharey=True)
    for row, analysis in zip(grid, analyses, strict=True):
        for k, (axes, model) in enumerate(zip(row, models, strict=True)):
            found = {
                channels.index(e.group["channel"]): _repeats(e, name)
                for e in analysis.entries
                if e.group.model == model
            }
            colour = COLOURS[k % len(COLOURS)]
            if boxed := {at: values for at, values in found.items() if len(values) > 1}:
                axes.boxplot(
                    list(boxed.values()),
                    positions=list(boxed),
                    widths=0.6,
                    whis=(0, 100),
                    showcaps=False,
                    showfliers=False,
                    patch_artist=True,
                    manage_ticks=False,
                    boxprops={"facecolor": (colour, 0.25), "edgecolor": colour},
                    whiskerprops={"color": colour},
                    medianprops={"color": "black"},
                )
            dots = np.array([(at, value) for at, values in found.items() for value in values]).reshape(-1, 2)
            axes.plot(*dots.T, "o", color=colour, markersize=2 if boxed else 5)
            if cohort.matches_study and (reported := REPORTED.get((analysis.scenario, name))):
                axes.axhspan(reported.low, reported.high, color=GREY, alpha=0.15, linewidth=0)
            axes.grid(axis="y")
        row[0].set_ylabel(f"{parse_scenario(analysis.scenario).title}\n{TITLES[name]}")
    for top, bottom, model in zip(grid[0], grid[-1], models, strict=True):
        top.set_title(plain(model), wrap=True)
        labels = [c if c.count("+") < 2 else f"{c.count('+') + 1} channels" for c in channels]
        bottom.set_xticks(range(len(channels)), labels, rotation=50, ha="right", rotation_mode="anchor")
    grid[0, 0].set(xlim=(-0.6, len(channels) - 0.4), ylim=(min(0, grid[0, 0].get_ylim()[0]), 1.03))
    return figure


def _leaders(analysis: Analysis) -> list[Entry]:
    """The best few, and the best `stats` model for scale."""
    first, rest = analysis.compared[:MOST_CURVES], analysis.compared[MOST_CURVES:]
    return (
        first
        if any(e.group["model"] == STATS for e in first)
        else first + [e for e in rest if e.group["model"] == STATS][:1]
    )


def _per_scenario(analyses: list[Analysis], draw: Callable[[Axes, Entry, str], None]) -> Figure:
    columns = min(3, len(analyses))
    figure, grid = panels(math.ceil(len(analyses) / columns), columns, 3.3, 3.2)
    for axes, analysis in zip(grid.flat, analyses, strict=False):
        for entry, colour in zip(_leaders(analysis), COLOURS, strict=False):
            draw(axes, entry, colour)
        axes.set(title=parse_scenario(analysis.scenario).title, xlim=(-0.02, 1.02))
        axes.legend(**BELOW)
    for axes in grid.flat[len(analyses) :]:
        axes.remove()
    return figure


def _diagonal(axes: Axes, xlabel: str, ylabel: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    axes.set(xlabel=xlabel, ylabel=ylabel)


def _roc(axes: Axes, entry: Entry, colour: str) -> None:
    rates = np.linspace(0, 1, 401)
    hits = np.mean([np.interp(rates, *skill.roc(r.label, r.score)[:2]) for r in entry.repeats], axis=0)
    axes.plot(np.r_[0, rates], np.r_[0, hits], color=colour, label=_label(entry))
    _diagonal(axes, "false-alarm rate", "hit rate")


def _reliability(axes: Axes, entry: Entry, colour: str) -> None:
    labels, chances = (np.concatenate([getattr(r, name) for r in entry.repeats]) for name in ("label", "probability"))
    forecast, observed, count = skill.reliability(labels, chances)
    axes.plot(forecast, observed, color=colour, linewidth=1, label=_label(entry))
    axes.scatter(forecast, observed, 6 + 120 * count / count.sum(), colour)
    _diagonal(axes, "forecast probability", "observed frequency")


def _thresholds(axes: Axes, entry: Entry, colour: str) -> None:
    thresholds, curves, used = np.linspace(0, 1, 201), [], []
    for repeat in entry.repeats:
        assert repeat.probability is not None
        false_alarms, hits, levels = skill.roc(repeat.label, repeat.probability)
        curves.append((hits - false_alarms)[np.searchsorted(-levels, -thresholds, side="right") - 1])
        used.append(np.quantile(repeat.probability, 1 - repeat.forecast.mean()))
    axes.plot(thresholds, np.mean(curves, axis=0), color=colour, label=_label(entry))
    axes.plot(np.mean(used), entry.row["tss"], "o", color=colour, markeredgecolor="white")
    axes.set(xlabel="probability threshold", ylabel="TSS")


def _learning(cohort: Cohort, analyses: list[Analysis]) -> Figure:
    leading: dict[str, dict[str, Entry]] = {}  # by the scenario trained on, and group
    for entry in (e for analysis in analyses for e in analysis.entries if e.group["model"] not in LINEAR):
        leading.setdefault(entry.group["scenario"], {}).setdefault(entry.group["group"], entry)
    figure, grid = panels(2, len(leading), 3.3, 2.6, sharex="col")
    for (top, bottom), (scenario, entries) in zip(grid.T, leading.items(), strict=True):
        for entry, colour in zip(entries.values(), COLOURS[:MOST_CURVES], strict=False):
            for k, run in enumerate(entry.group.runs):
                history = pd.read_csv(run.folder.history)
                look = {
                    "color": colour,
                    "alpha": 0.7,
                    "linewidth": 1,
                    "marker": "." if len(history) < 3 else "",
                }
                top.plot(history.epoch, history.loss, label=None if k else _label(entry), **look)
                bottom.plot(history.epoch, history.val_gini, **look)
        title = "joint (Gini: mean of three scenarios)" if scenario == JOINT else parse_scenario(scenario).title
        top.set(title=title, ylabel="training loss")
        bottom.legend(*top.get_legend_handles_labels(), **BELOW)
        bottom.set(xlabel="epoch", ylabel="validation Gini" if cohort["protocol"] == "strict" else "test Gini")
        bottom.locator_params("x", integer=True)
    return figure
