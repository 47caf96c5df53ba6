"""The study's figures 4 and 5: scores by channel and model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from flarebench.reporting.cohorts import in_channel_order
from flarebench.reporting.figures.looks import family_colours, leaders
from flarebench.reporting.figures.style import GREY, ONE_COLUMN, TWO_COLUMNS, Plot, panels, plain
from flarebench.reporting.findings import Findings
from flarebench.reporting.names import family_labels
from flarebench.reporting.scores import TITLES
from flarebench.reporting.study import REPORTED

MOST_MODELS, MOST_CHANNELS = 6, 14


def boxes(findings: Findings, score: str, number: int) -> Plot:
    everyone = leaders(findings, most=len(findings.cohort.groups) + len(findings.outsiders), baselines=0)
    names = [look.method for look in everyone if look.method.channel]
    channel_labels = {name.channel: name.channel_label for name in names}
    channels = in_channel_order(list(channel_labels)[:MOST_CHANNELS])
    labels, colours = family_labels(names), family_colours(findings)
    families = list(labels)[:MOST_MODELS]
    step = 0.8 / len(families)
    offsets = {family: step * (k + 0.5) - 0.4 for k, family in enumerate(families)}

    analyses, narrow = findings.analyses, len(channels) <= 4 and len(families) <= 3
    height = 1.2 * len(analyses) + 0.7 + 0.13 * len(families)
    figure, grid = panels(len(analyses), 1, ONE_COLUMN if narrow else TWO_COLUMNS, height, sharex=True)
    for (axes,), analysis in zip(grid, analyses, strict=True):
        for family in families:
            found = {
                channels.index(scored.entry.name.channel) + offsets[family]: scored.repeats[score].to_numpy()
                for scored in analysis.compared + analysis.apart
                if scored.entry.chosen and scored.entry.name.family == family and scored.entry.name.channel in channels
            }
            _draw(axes, found, colours[family], 0.8 * step)
        if findings.cohort.matches_study and (reported := REPORTED.get((analysis.scenario, score))):
            axes.axhspan(reported.low, reported.high, color=GREY, alpha=0.15, linewidth=0)
        axes.set(ylabel=f"{plain(analysis.title, 18)}\n{TITLES[score]}", ylim=(min(0, axes.get_ylim()[0]), 1.03))
        axes.grid(axis="y")
    ticks = [plain(channel_labels[channel], 18) for channel in channels]
    axes.set_xticks(range(len(channels)), ticks, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(channels) - 0.5)
    keys = [Patch(color=colours[family]) for family in families]
    texts = [plain(labels[family], 45) for family in families]
    figure.legend(keys, texts, loc="outside lower center", ncols=1 if narrow else 2)

    caption = f"Test {TITLES[score]} by channel and model; dots are repeats."
    if findings.cohort.matches_study:
        caption += " Shaded: the range that the study reports on the full dataset."
    if len(families) < len(labels) or len(channels) < len(channel_labels):
        caption += " Only the leading models and channels are shown."
    return Plot(f"figure{number}_{score}", caption, figure, number)


def _draw(axes: Axes, found: dict[float, np.ndarray], colour: str, width: float) -> None:
    boxed = {at: values for at, values in found.items() if len(values) > 2}
    if boxed:
        axes.boxplot(
            list(boxed.values()),
            positions=list(boxed),
            widths=width,
            whis=(0, 100),
            showcaps=False,
            showfliers=False,
            patch_artist=True,
            manage_ticks=False,
            boxprops={"facecolor": (colour, 0.25), "edgecolor": colour, "linewidth": 0.6},
            whiskerprops={"color": colour, "linewidth": 0.6},
            medianprops={"color": "black", "linewidth": 0.6},
        )
    dots = np.array([(at, value) for at, values in found.items() for value in values]).reshape(-1, 2)
    axes.plot(*dots.T, "o", color=colour, markersize=1.5 if boxed else 3.5)
