"""Tables for a referee's questions: where it works, what it misses, what it is worth, and how it was chosen."""

from dataclasses import asdict

import pandas as pd

from flarebench.data.scenarios import JOINT
from flarebench.reporting.cohorts import grouped
from flarebench.reporting.entries import Entry
from flarebench.reporting.mistakes import Mistake
from flarebench.reporting.scores import TITLES, Reweighted
from flarebench.reporting.settings import Trial
from flarebench.reporting.strata import DIVISIONS, Stratum
from flarebench.reporting.tables.scores import score_data
from flarebench.reporting.tables.table import Table, bounds, keys, shown, title, who
from flarebench.verification.bootstrap import MIN_REGIONS


def strata(found: dict[str, list[Stratum]]) -> Table | None:
    data = [
        {"by": by, "stratum": stratum.name} | score_data(scored)
        for by, own in found.items()
        for stratum in own
        for scored in stratum.scores
    ]
    if not data:
        return None
    return Table("strata", "Every score by stratum.", None, pd.DataFrame(data).drop(columns=["optimism", "flux_mae"]))


def gini_by_stratum(by: str, found: list[Stratum]) -> Table:
    """Its numbers are in strata.csv."""
    rows: list[dict[str, object]] = []
    for same in grouped(found, lambda stratum: stratum.scenario):
        counts = {stratum.name: f"{stratum.events} of {stratum.samples}" for stratum in same}
        rows.append({"scenario": title(same[0].scenario), "model": "events", **counts})
        for scores in zip(*(stratum.scores for stratum in same), strict=True):
            ginis = {stratum.name: scored.interval("gini") for stratum, scored in zip(same, scores, strict=True)}
            rows.append(who(same[0].scenario, scores[0].entry.name) | ginis)
    caption = f"Test Gini by {DIVISIONS[by].title}. A 95% interval takes {MIN_REGIONS} regions of each class."
    return Table(f"strata_{by}", caption, shown(rows), None)


def mistakes(found: dict[Entry, list[Mistake]]) -> Table | None:
    rows, data = [], []
    for entry, mistake in ((entry, mistake) for entry, own in found.items() for mistake in own):
        cells = {"kind": mistake.kind, "sample": mistake.id, "peak flux": f"{mistake.peak_flux:.1e}"}
        rows.append(who(entry.scenario, entry.name) | cells | {"probability": f"{mistake.probability:.3f}"})
        data.append(keys(entry.scenario, entry.name) | asdict(mistake))
    caption = "The most confident misses and false alarms of each scenario's best model. Fluxes are in W/m²."
    return Table("mistakes", caption, shown(rows), pd.DataFrame(data), printed=False) if rows else None


def reweighted(found: list[Reweighted]) -> Table | None:
    rows, data = [], []
    for each in found:
        scenario, name = each.entry.scenario, each.entry.name
        cells = {TITLES[score]: interval for score, interval in each.scores.items()}
        rows.append(who(scenario, name) | {"event rate": f"{each.event_rate:g}"} | cells)
        data.append(keys(scenario, name) | {"event_rate": each.event_rate})
        for score, interval in each.scores.items():
            data[-1] |= bounds(score, interval)
    caption = (
        "Scores with the test samples weighted to another event rate, and the probabilities moved to it by Bayes' "
        "rule. The alarms stay the same, and so do TSS, Gini and the hit rate."
    )
    return Table("reweighted", caption, shown(rows), pd.DataFrame(data)) if rows else None


def settings(trials: list[Trial]) -> Table | None:
    rows, data = [], []
    for trial in sorted(trials, key=lambda trial: trial.group.result["scenario"]):
        group, trained = trial.group, trial.group.result["scenario"]
        rows.append(
            {"scenario": "joint" if trained == JOINT else title(trained), "model": group.name.label}
            | {"runs": len(group.runs), "validation Gini": f"{trial.validation_gini:z.3f}", "sd": trial.sd}
            | {"chosen": "yes" if trial.chosen else "lacks folds" if trial.lacks_folds else "no"}
        )
        scores = {"validation_gini": trial.validation_gini, "validation_gini_sd": trial.sd}
        data.append(keys(trained, group.name) | {"runs": len(group.runs)} | scores | {"chosen": trial.chosen})
    if not rows:
        return None
    caption = (
        "Settings of one model, ranked by mean validation Gini on the folds that they share. "
        "Only the chosen one competes on the test split."
    )
    if trials[0].group.result["split"] == "cv":
        caption += " One fold's validation samples are another's test samples, so the choice flatters it a little."
    return Table("settings", caption, shown(rows), pd.DataFrame(data))
