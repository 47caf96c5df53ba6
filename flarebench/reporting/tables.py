"""The report's tables, and the answer that it leads with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from data_prep.samples import class_counts
from flarebench.data.scenarios import STUDY_SCENARIOS, parse_scenario
from flarebench.reporting.analysis import RANKED_BY, Analysis, Entry
from flarebench.reporting.cohorts import Cohort
from flarebench.reporting.overall import mean_ginis
from flarebench.reporting.study import REPORTED
from flarebench.verification.bootstrap import MIN_REGIONS
from flarebench.verification.forecasts import with_interval

TITLES = {"tss": "TSS", "gini": "Gini", "brier_skill": "Brier skill"}


@dataclass
class Table:
    name: str
    caption: str
    shown: pd.DataFrame | None  # formatted for the page and LaTeX
    data: pd.DataFrame  # for the CSV

    def latex(self, note: str) -> str:
        assert self.shown is not None
        caption = pd.DataFrame([[f"{self.caption} {note}"]]).style.format(escape="latex").hide(axis=0).hide(axis=1)
        text = self.shown.to_latex(
            index=False, escape=True, caption=caption.to_string().strip(), label=f"tab:{self.name}"
        )
        return text.replace("±", r"$\pm$").replace("–", "--").replace("\n[", "\n{}[")


def answer(analysis: Analysis) -> dict[str, Any]:
    """For each ranking score: the best entry, and those that can't be told from it."""
    first = analysis.entries[0].row
    verdicts = []
    for name in RANKED_BY:
        ranked = sorted(analysis.compared, key=lambda entry: (entry.row[f"{name}_rank"] != "best", -entry.row[name]))
        tied = [entry.group.name for entry in ranked if entry.row[f"{name}_rank"] == "tied"]
        if len(ranked) == 1:
            ties = "nothing to compare it with"
        elif ranked[1].row[f"{name}_rank"] == "unknown":
            ties = f"ranking unsupported: it takes {MIN_REGIONS} test regions of each class"
        else:
            ties = f"tied with {len(tied)} of {len(ranked) - 1}: {', '.join(tied)}" if tied else "ahead of all others"
        verdicts.append(
            {
                "score": TITLES[name],
                "best": ranked[0].group.name,
                "value": _cell(ranked[0].row, name),
                "ties": ties,
            }
        )
    basis = (
        f"{first['samples']:.0f} test samples, {first['positive_regions']} of {first['regions']} regions with an event"
    )
    return {"scenario": parse_scenario(analysis.scenario).title, "basis": basis, "verdicts": verdicts}


def all_tables(cohort: Cohort, analyses: list[Analysis]) -> list[Table]:
    counts = class_counts(cohort.samples)
    counts.columns = [" ".join(pair) for pair in counts.columns]
    counts = counts.reset_index()
    tables = [
        Table(
            "table1_classes",
            "Table 1. Samples and regions per class in the dataset's splits.",
            counts,
            counts,
        )
    ]
    tables += [_study_table(cohort, analysis) for analysis in analyses if analysis.scenario in STUDY_SCENARIOS]
    entries = [entry for analysis in analyses for entry in analysis.entries]
    tables += [_scores(entries), _gains(analyses), _details(entries)]
    if len(means := mean_ginis(analyses)):
        shown = means[["channel", "model"]].assign(Gini=[_cell(row, "gini") for row in means.to_dict("records")])
        tables.append(Table("mean_gini", "Mean Gini over the study's three scenarios.", shown, means))
    if ensembles := [entry for analysis in analyses for entry in analysis.ensembles]:
        caption = "Ensembles: each group's runs as one model, with threshold and calibration from validation scores."
        tables.append(_of_entries("ensembles", caption, ensembles, _intervals))
    baselines = pd.DataFrame([row for analysis in analyses for row in analysis.baselines])
    shown = baselines[["scenario", "forecast"]].assign(
        covers=[f"{row.samples:.0f} of {row.of}" for row in baselines.itertuples()],
        TSS=baselines.tss.map(_number),
        Gini=baselines.gini.map(_number),
    )
    caption = (
        "Baselines without images, fitted on the runs' training rows. "
        "Climatology always gives the training split's event rate. Persistence repeats the "
        "region's latest window that had closed by forecast time."
    )
    comparisons = pd.DataFrame([row for analysis in analyses for row in analysis.comparisons])
    tables += [
        Table("baselines", caption, shown, baselines),
        Table("comparisons", "", None, comparisons),
        _runs(cohort),
    ]
    return [table for table in tables if len(table.data)]


def _number(value: float, form: str = "z.2f") -> str:
    return "–" if value is None or np.isnan(value) else format(value, form)


def _cell(row: dict[str, Any], name: str) -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _study_table(cohort: Cohort, analysis: Analysis) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for model in cohort.models:
        for name in ("tss", "gini"):
            for row in (entry.row for entry in analysis.entries if entry.group.model == model):
                spread = f" ± {row[f'{name}_sd']:.2f} ({row[f'{name}_max']:.2f})" if row["repeats"] > 1 else ""
                partial = "" if row["compared"] else " *"
                cells.setdefault(f"{model} {TITLES[name]}", {})[row["channel"]] = f"{row[name]:z.2f}{spread}{partial}"
    table = pd.DataFrame(cells).reindex(cohort.channels).fillna("–").rename_axis("channel").reset_index()
    number = STUDY_SCENARIOS.index(analysis.scenario) + 2
    caption = (
        f"Table {number}. {parse_scenario(analysis.scenario).title} on the test split: mean ± sd (max) over repeats."
    )
    if len(analysis.compared) < len(analysis.entries):
        caption += " * On other samples, because folds are missing."
    if cohort.matches_study:
        tss, gini = (REPORTED[analysis.scenario, name].text for name in ("tss", "gini"))
        caption += f" The study reports, on the full dataset, TSS {tss} and Gini {gini}."
    return Table(f"table{number}_{analysis.scenario}", caption, table, table)


def _of_entries(name: str, caption: str, entries: list[Entry], columns: Any) -> Table:
    shown = pd.DataFrame(
        [{key: e.row[key] for key in ("scenario", "channel", "model")} | columns(e.row) for e in entries]
    )
    return Table(name, caption, shown.loc[:, (shown != "–").any()], pd.DataFrame([entry.row for entry in entries]))


def _intervals(row: dict[str, Any]) -> dict[str, Any]:
    cells = {TITLES[name]: _cell(row, name) for name in ("gini", "tss", "brier_skill")}
    return (
        {"runs": row["runs"], "event regions": row["positive_regions"]}
        | cells
        | {"flux MAE": _number(row["flux_mae"], ".2e")}
    )


def _scores(entries: list[Entry]) -> Table:
    def columns(row: dict[str, Any]) -> dict[str, Any]:
        spread = {"Gini sd": _number(row["gini_sd"]), "TSS sd": _number(row["tss_sd"])}
        return _intervals(row) | spread | {"by Gini": row.get("gini_rank", "not compared")}

    caption = (
        "Scores, with 95% intervals from a bootstrap over active regions; sd is the spread over repeats. "
        "Brier skill is against the training split's event rate. Flux MAE is in W/m2."
    )
    return _of_entries("scores", caption, entries, columns)


def _gains(analyses: list[Analysis]) -> Table:
    rows = [gain for analysis in analyses for gain in analysis.gains]
    for row in (entry.row for analysis in analyses for entry in analysis.entries if "gini_gain" in entry.row):
        rows.append({key: row.get(key) for key in rows[0]} | {"over": row["gini_gain_over"]})
    data = pd.DataFrame(rows)
    cells = {f"{TITLES[name]} gain": [_cell(row, f"{name}_gain") for row in rows] for name in RANKED_BY}
    caption = "What each model adds to each baseline. Intervals are paired, and corrected for the number of models."
    return Table("gains", caption, data[["scenario", "channel", "model", "over"]].assign(**cells), data)


def _details(entries: list[Entry]) -> Table:
    def columns(row: dict[str, Any]) -> dict[str, Any]:
        ratios = {
            "event rate": "event_rate",
            "hit rate": "hit_rate",
            "false-alarm ratio": "false_alarm_ratio",
        }
        ratios |= {"HSS": "hss", "PR-AUC": "pr_auc", "optimism": "optimism"}
        counts = {key.upper(): f"{round(row[key], 1):g}" for key in ("tp", "fn", "fp", "tn")}
        return counts | {title: _number(row.get(key, np.nan)) for title, key in ratios.items()}

    caption = (
        "Confusion counts and further scores, as means over repeats. Optimism is how much a run's TSS would rise, "
        "had its threshold been chosen on its test split."
    )
    return _of_entries("details", caption, entries, columns)


def _recipe(settings: dict[str, Any]) -> str:
    recipe = settings["recipe"]
    return f"{recipe['name']}, {settings['epochs']} epochs, {recipe['image_size']} px" if recipe else "closed form"


def _runs(cohort: Cohort) -> Table:
    data = pd.DataFrame(
        {"scenario": scenario, "channel": group["channel"], "model": group.model}
        | {"seed": run.result["seed"], "fold": run.result["fold"], "best_epoch": run.result["best_epoch"]}
        | {
            f"{split}_{name}": scores[scenario][name]
            for split, scores in (("validation", run.result["validation"]), ("test", run.result["test"]))
            for name in ("tss", "gini")
            if scores
        }
        | {"recipe": _recipe(group["settings"])}
        | {"masked_test_frames": run.result["frames"]["test"]["masked"], "run": run.folder.path.name}
        for group in cohort.groups
        for run in group.runs
        for scenario in group["test"]
    )
    shown = data.assign(**{name: data[name].map("{:.3f}".format) for name in data.select_dtypes(float)})
    return Table("runs", "Every run.", shown.rename(columns=lambda name: name.replace("_", " ")), data)
