"""Figures of who is best: a heat map of channels and models, the ranking, and scores by stratum."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MultipleLocator

from flarebench.reporting.cohorts import grouped, in_channel_order
from flarebench.reporting.figures.looks import Look, add_legend, leaders, legend_height
from flarebench.reporting.figures.style import GREY, ONE_COLUMN, TWO_COLUMNS, Plot, panels, plain, squares
from flarebench.reporting.findings import Findings
from flarebench.reporting.names import family_labels
from flarebench.reporting.overall import MEAN
from flarebench.reporting.ranking import Rank, Ranking
from flarebench.reporting.strata import DIVISIONS, Stratum
from flarebench.reporting.tables.table import title

MARKERS = {Rank.BEST: ("*", 8), Rank.BASELINE: ("s", 3)}
MOST_RANKED = 15
MOST_PANELS = 6  # in a row
MOST_MODELS, MOST_CHANNELS = 7, 20  # in the heat map


def heat_map(findings: Findings) -> Plot | None:
    standings = [each for each in findings.headline.chosen if each.name.channel]
    if len({each.name.channel for each in standings}) < 2:
        return None
    best_channels = list(dict.fromkeys(each.name.channel for each in standings))[:MOST_CHANNELS]
    channels = in_channel_order(best_channels)
    families = dict(list(family_labels([each.name for each in standings]).items())[:MOST_MODELS])
    cells = [each for each in standings if each.name.channel in channels and each.name.family in families]
    places = [(channels.index(each.name.channel), list(families).index(each.name.family)) for each in cells]
    values = np.full((len(channels), len(families)), np.nan)
    values[tuple(np.transpose(places))] = [each.score.value for each in cells]

    width = ONE_COLUMN if len(families) <= 2 else TWO_COLUMNS
    figure, ((axes,),) = panels(1, 1, width, 0.7 + 0.32 * len(channels))
    low, high = np.nanmin(values) - 0.05, np.nanmax(values) + 0.02
    axes.pcolormesh(values, cmap="Blues", vmin=low, vmax=high, edgecolors="white", linewidth=1)
    for (row, column), (_, score, rank) in zip(places, cells, strict=True):
        look = {"ha": "center", "va": "center", "color": "white" if score.value > 0.4 * low + 0.6 * high else "black"}
        weight = "bold" if rank in (Rank.BEST, Rank.TIED) else "normal"
        axes.text(
            column + 0.5, row + (0.5 if math.isnan(score.low) else 0.36), f"{score.value:z.2f}", weight=weight, **look
        )
        if not math.isnan(score.low):
            axes.text(column + 0.5, row + 0.74, f"[{score.low:z.2f}, {score.high:z.2f}]", size=6, **look)
    channel_labels = {each.name.channel: each.name.channel_label for each in cells}
    axes.set_yticks(np.arange(len(channels)) + 0.5, [plain(channel_labels.get(name, name), 20) for name in channels])
    axes.set_xticks(np.arange(len(families)) + 0.5, [plain(label, 14) for label in families.values()])
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)

    what = f"Mean Gini over {findings.overall.scenarios}" if findings.overall else f"Gini, {findings.analyses[0].title}"
    caption = f"{what}, by channel and model, with 95% intervals. Bold: the best, and those tied with it."
    if len(cells) < len(standings):
        caption += f" Shown are the leading {len(cells)} of {len(standings)}."
    return Plot("channels", caption, figure)


def ranking(findings: Findings) -> Plot:
    looks, rankings = leaders(findings, MOST_RANKED, baselines=3), findings.rankings
    rows = math.ceil(len(rankings) / MOST_PANELS)
    columns = math.ceil(len(rankings) / rows)
    labels = [plain(look.label, 28 if columns == 1 else 34) for look in looks]
    line_height = 0.08 + 0.1 * max(label.count("\n") + 1 for label in labels)
    height = rows * (0.65 + line_height * len(looks)) + 0.25
    figure, grid = panels(rows, columns, ONE_COLUMN if columns == 1 else TWO_COLUMNS, height, sharex=True, sharey=True)
    for axes, (scenario, ranked) in zip(grid.flat, rankings.items(), strict=False):
        _draw_ranking(axes, ranked, looks)
        axes.set(title="mean" if scenario == MEAN else plain(title(scenario), 14), xlabel="Gini")
    for spare in grid.flat[len(rankings) :]:
        spare.remove()
    grid[0, 0].set(yticks=range(len(looks)), yticklabels=labels, ylim=(len(looks) - 0.5, -0.5))
    grid[0, 0].set_xlim(min(-0.03, grid[0, 0].get_xlim()[0]), 1.03)
    tested = all(ranked.bootstrap.supported for ranked in rankings.values())
    keys = {Rank.BEST: "best", Rank.TIED: "tied" if tested else "tied, or untested", Rank.WORSE: "worse"}
    keys[Rank.BASELINE] = "baseline"
    markers = [Line2D([], [], **_marker(rank, GREY)) for rank in keys]
    figure.legend(markers, list(keys.values()), loc="outside lower right", ncols=len(keys))
    return Plot("ranking", "Test Gini of the leading models and, in grey, the baselines, with 95% intervals.", figure)


def by_stratum(by: str, found: list[Stratum], looks: list[Look]) -> Plot:
    scenarios = grouped(found, lambda stratum: stratum.scenario)
    figure, grid = squares(len(scenarios), legend_height(looks, len(scenarios)), sharey=True)
    for axes, strata in zip(grid, scenarios, strict=True):
        same = [stratum for stratum in strata if stratum.has_both_classes] or strata
        for at, stratum in enumerate(same):
            scores = {scored.entry: scored for scored in stratum.scores}
            for look, offset in zip(looks, np.linspace(-0.35, 0.35, len(looks) + 2)[1:-1], strict=True):
                if entry := look.find(scores):
                    gini = scores[entry].interval("gini")
                    axes.plot([at + offset] * 2, [gini.low, gini.high], color=look.colour, linewidth=0.7)
                    axes.plot(at + offset, gini.value, look.marker, color=look.colour, markersize=3)
        labels = [f"{stratum.name}\n({stratum.events})" for stratum in same]
        axes.set_xticks(range(len(same)), labels, size=6.5)
        axes.set(title=title(same[0].scenario), ylabel="Gini", xlim=(-0.5, len(same) - 0.5))
        axes.grid(axis="y")
    add_legend(figure, looks, lines=False, markers=True)
    caption = f"Test Gini by {DIVISIONS[by].title}, with 95% intervals. In brackets: the number of events."
    return Plot(f"strata_{by}", caption, figure)


def _draw_ranking(axes: Axes, ranked: Ranking, looks: list[Look]) -> None:
    standings = {each.name.method: each for each in ranked.chosen + ranked.baselines}
    for row, look in enumerate(looks):
        if standing := standings.get(look.method):
            score = standing.score
            axes.plot([score.low, score.high], [row, row], color=look.colour)
            axes.plot(score.value, row, clip_on=False, **_marker(standing.rank, look.colour))
    axes.xaxis.set_major_locator(MultipleLocator(0.5))
    axes.xaxis.set_minor_locator(MultipleLocator(0.25))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params("y", length=0)
    axes.grid(axis="x", which="both")


def _marker(rank: Rank, colour: str) -> dict:
    marker, size = MARKERS.get(rank, ("o", None))
    fill = "white" if rank == Rank.WORSE else colour
    return {
        "marker": marker,
        "markersize": size,
        "linestyle": "",
        "color": colour,
        "markerfacecolor": fill,
        "markeredgewidth": 0.8,
    }
