"""The report's figures."""

from flarebench.reporting.figures import standings
from flarebench.reporting.figures.boxes import boxes
from flarebench.reporting.figures.curves import curves
from flarebench.reporting.figures.data import data_figures
from flarebench.reporting.figures.gallery import gallery
from flarebench.reporting.figures.learning import learning
from flarebench.reporting.figures.looks import leaders
from flarebench.reporting.figures.style import GREY, RC, Plot
from flarebench.reporting.findings import Findings

__all__ = ["RC", "Plot", "all_plots"]

MOST_CURVES = 3


def all_plots(findings: Findings) -> dict[str, Plot]:
    """By name, and only those that have something to show."""
    cohort, looks = findings.cohort, leaders(findings, MOST_CURVES, baselines=1)
    results = [
        standings.heat_map(findings),
        standings.ranking(findings),
        boxes(findings, "tss", number=4),
        boxes(findings, "gini", number=5),
        *curves(findings.analyses, looks, findings.event_rates),
        *(standings.by_stratum(by, found, looks) for by, found in findings.strata.items()),
        gallery(findings),
        learning(findings),
    ]
    of_results, of_data = [plot for plot in results if plot], data_figures(cohort.samples)
    if cohort.caveats:  # a figure travels without its page
        for plot in of_results + (of_data if cohort.result["synthetic"] else []):
            plot.figure.suptitle(cohort.title, fontsize=7, color=GREY)
    return {plot.name: plot for plot in of_data + of_results}
