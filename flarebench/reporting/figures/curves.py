"""Curves of the leading models, with a panel for each scenario."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from flarebench.reporting.analysis import Analysis
from flarebench.reporting.entries import Entry
from flarebench.reporting.figures.looks import Look, add_legend, legend_height
from flarebench.reporting.figures.style import GREY, Plot, plain, squares
from flarebench.verification import skill
from flarebench.verification.reliability import reliability
from flarebench.verification.usefulness import assuming_rate, economic_value

Draw = Callable[[Axes, Entry, Look], None]
ROOT_SCALE = (lambda value: np.sqrt(np.clip(value, 0, None)), np.square)  # spreads out small probabilities
ROOT_TICKS = (0, 0.02, 0.1, 0.25, 0.5, 1)


def curves(analyses: list[Analysis], looks: list[Look], event_rates: Mapping[str, float]) -> list[Plot]:
    rates = "the test samples' event rate" + (" where no other was given" if event_rates else "")
    return [
        Plot("roc", "ROC curves, averaged over repeats.", _panels(analyses, looks, _roc, _roc_axes)),
        Plot(
            "reliability",
            "Observed against forecast probability on square-root axes, in bins of equal evidence. The band, for the "
            "first model, and the bars are 95% intervals that allow for samples of one region being alike.",
            _panels(analyses, looks, _reliability, _reliability_axes, markers=True),
        ),
        Plot(
            "value",
            "Value to a user who acts once the probability reaches their ratio of cost to loss: 0 is climatology's "
            f"and 1 a perfect forecast's. It assumes {rates}, marked by the dotted line.",
            _panels(analyses, looks, partial(_value, event_rates), _value_axes),
        ),
        Plot(
            "thresholds",
            "TSS against the probability threshold. Dots: the TSS at the thresholds that were used.",
            _panels(analyses, looks, _thresholds, _threshold_axes, markers=True),
        ),
    ]


def _panels(
    analyses: list[Analysis], looks: list[Look], draw: Draw, frame: Callable[[Axes], None], markers: bool = False
) -> Figure:
    figure, grid = squares(len(analyses), legend_height(looks, len(analyses)))
    for axes, analysis in zip(grid, analyses, strict=True):
        for look in looks:
            if entry := look.find(analysis.entries):
                draw(axes, entry, look)
        frame(axes)
        axes.set_title(plain(analysis.title))
    add_legend(figure, looks, markers=markers)
    return figure


def _roc(axes: Axes, entry: Entry, look: Look) -> None:
    rates = np.linspace(0, 1, 401)
    hits = np.mean([np.interp(rates, *skill.roc(each.label, each.score)[:2]) for each in entry.repeats], axis=0)
    axes.plot(np.r_[0, rates], np.r_[0, hits], **look.line)


def _roc_axes(axes: Axes) -> None:
    _diagonal(axes)
    axes.set(xlabel="false-alarm rate", ylabel="hit rate")


def _reliability(axes: Axes, entry: Entry, look: Look) -> None:
    if not entry.probabilities:
        return
    bins = reliability(entry.labels, entry.probabilities, entry.samples.region)
    forecast, observed, low, high, _ = np.transpose(bins)
    if axes.lines:
        axes.vlines(forecast, low, high, color=look.colour, linewidth=0.5, alpha=0.5)
    else:
        axes.fill_between(forecast, low, high, color=look.colour, alpha=0.15, linewidth=0)
    axes.plot(forecast, observed, marker=look.marker, markersize=2.5, **look.line)


def _reliability_axes(axes: Axes) -> None:
    _diagonal(axes)
    axes.set_xscale("function", functions=ROOT_SCALE)
    axes.set_yscale("function", functions=ROOT_SCALE)
    axes.set(xlabel="forecast probability", ylabel="observed frequency", xlim=(0, 1), ylim=(0, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ROOT_TICKS, [f"{tick:g}" for tick in ROOT_TICKS])


def _value(event_rates: Mapping[str, float], axes: Axes, entry: Entry, look: Look) -> None:
    rate, repeats = entry.labels.mean(), entry.repeats
    if entry.scenario in event_rates:
        rate = event_rates[entry.scenario]
        repeats = [assuming_rate(each, rate) for each in repeats]
    ratios = np.geomspace(min(0.01, rate / 10), 0.99, 120)
    values = [economic_value(r.label, r.probability, ratios, rate) for r in repeats if r.probability is not None]
    if values:
        axes.axvline(rate, color=GREY, linestyle=":", linewidth=0.6)
        axes.plot(ratios, np.mean(values, axis=0), **look.line)


def _value_axes(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(xscale="log", xlabel="cost / loss", ylabel="relative value", ylim=(-0.2, 1))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.minorticks_off()


def _thresholds(axes: Axes, entry: Entry, look: Look) -> None:
    thresholds, found, used = np.linspace(0, 1, 201), [], []
    for repeat, probability in zip(entry.repeats, entry.probabilities, strict=False):
        false_alarms, hits, levels = skill.roc(repeat.label, probability)
        found.append((hits - false_alarms)[np.searchsorted(-levels, -thresholds, side="right") - 1])
        used.append((np.quantile(probability, 1 - repeat.forecast.mean()), repeat.statistic("tss", None)))
    if found:
        axes.plot(thresholds, np.mean(found, axis=0), **look.line)
        axes.plot(*np.mean(used, axis=0), look.marker, color=look.colour)


def _threshold_axes(axes: Axes) -> None:
    axes.set(xlabel="probability threshold", ylabel="TSS")


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.6)
