"""How the leading networks learned."""

import pandas as pd

from flarebench.data.scenarios import JOINT
from flarebench.reporting.cohorts import grouped
from flarebench.reporting.figures.looks import add_legend, leaders, legend_height
from flarebench.reporting.figures.style import ONE_COLUMN, TWO_COLUMNS, Plot, panels, plain
from flarebench.reporting.findings import Findings
from flarebench.reporting.tables.table import title

MOST_NETWORKS = 4


def learning(findings: Findings) -> Plot | None:
    entries = [entry for analysis in findings.analyses for entry in analysis.entries if entry.chosen]
    networks = list(dict.fromkeys(e.group for e in entries if e.group and e.group.result["recipe"]))
    methods = {group.name.method for group in networks}
    everyone = leaders(findings, most=len(entries), baselines=0)
    looks = {look.method: look for look in [look for look in everyone if look.method in methods][:MOST_NETWORKS]}
    if not looks:
        return None
    trained = grouped((group for group in networks if group.name.method in looks), lambda g: g.result["scenario"])
    height = 3.4 + legend_height(list(looks.values()), len(trained))
    figure, grid = panels(2, len(trained), ONE_COLUMN if len(trained) == 1 else TWO_COLUMNS, height, sharex="col")
    for (top, bottom), groups in zip(grid.T, trained, strict=True):
        for look, run in ((looks[group.name.method], run) for group in groups for run in group.runs):
            history = pd.read_csv(run.folder.history)
            line = look.line | {"linewidth": 0.8, "marker": "." if len(history) < 3 else ""}
            top.plot(history.epoch, history.loss, **line)
            bottom.plot(history.epoch, history.val_gini, **line)
        scenario = groups[0].result["scenario"]
        top.set_title("joint (Gini: mean of three scenarios)" if scenario == JOINT else plain(title(scenario)))
        bottom.set_xlabel("epoch")
        bottom.locator_params("x", integer=True, min_n_ticks=1)
    grid[0, 0].set_ylabel("training loss")
    grid[1, 0].set_ylabel("validation Gini" if findings.cohort.result["validation"] else "test Gini")
    add_legend(figure, list(looks.values()))
    return Plot("learning", "Learning curves of the leading networks, one line per run.", figure)
