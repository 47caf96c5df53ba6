"""Tables of scores: of groups, ensembles, baselines and single runs."""

import pandas as pd

from flarebench.reporting.analysis import RANKED_BY, Analysis
from flarebench.reporting.cohorts import Cohort, Group
from flarebench.reporting.scores import TITLES, Scored
from flarebench.reporting.tables.table import EMPTY, Table, bounds, keys, shown, who
from flarebench.runs.ensemble import FinishedRun
from flarebench.verification.forecasts import WITH_INTERVALS

NOT_COMPARED = "other samples"


def scores(analyses: list[Analysis]) -> Table:
    rows, data = [], []
    for analysis in analyses:
        ranks = {score: {each.name: each.rank for each in analysis.rankings[score].standings} for score in RANKED_BY}
        for scored in analysis.compared + analysis.apart:
            name = scored.entry.name
            own = {f"{score}_rank": ranks[score].get(name) for score in RANKED_BY}
            rows.append(with_intervals(scored) | {"rank": ranks["gini"].get(name, NOT_COMPARED)})
            data.append(score_data(scored) | {"compared": name in ranks["gini"]} | own)
    caption = (
        "Test scores, with 95% intervals from a bootstrap over active regions. Brier skill is against the training "
        "split's event rate. The rank is by Gini; tied means not shown to differ from the best."
    )
    return Table("scores", caption, shown(rows), pd.DataFrame(data))


def details(analyses: list[Analysis]) -> Table:
    """Its numbers are in scores.csv."""
    rows = []
    for scored in (scored for analysis in analyses for scored in analysis.compared + analysis.apart):
        entry, means = scored.entry, scored.repeats.mean()
        rows.append(
            who(entry.scenario, entry.name)
            | {count.upper(): f"{round(means[count], 1):g}" for count in ("tp", "fn", "fp", "tn")}
            | {TITLES[score]: means[score] for score in ("hit_rate", "false_alarm_ratio", "hss", "pr_auc")}
            | {"optimism": entry.optimism, "flux MAE": f"{entry.flux_mae:.1e}" if entry.flux_mae >= 0 else EMPTY}
        )
    caption = (
        "Confusion counts and further scores, as means over repeats. Optimism is how much a run's TSS would rise, "
        "had its threshold been chosen on its test split. Flux MAE is in W/m²."
    )
    return Table("details", caption, shown(rows), None)


def ensembles(analyses: list[Analysis]) -> Table | None:
    found = [scored for analysis in analyses for scored in analysis.ensembles]
    if not found:
        return None
    caption = "Ensembles: each group's runs as one model, with threshold and calibration from validation scores."
    return Table("ensembles", caption, shown(map(with_intervals, found)), pd.DataFrame(map(score_data, found)))


def baselines(analyses: list[Analysis]) -> Table:
    rows, data = [], []
    for analysis in analyses:
        for scored in analysis.baselines + analysis.unfitted:
            rows.append(with_intervals(scored) | {"n": len(scored.entry.samples)})
            data.append(score_data(scored) | {"forecast": scored.entry.name.key, "of": len(analysis.best.samples)})
    caption = (
        "Baselines without images, fitted and calibrated on the same rows as the models. Date only is the event rate "
        "of the 180 days around a sample, and climatology that of all. Persistence repeats the region's latest "
        "window that had closed by forecast time, where there is one; the row below it has the best model on those "
        "n samples."
    )
    return Table("baselines", caption, shown(rows), pd.DataFrame(data).dropna(axis="columns", how="all"))


def runs(cohort: Cohort) -> Table:
    rows, data = [], []
    for scenario in cohort.scenarios:
        for group in (group for group in cohort.groups if scenario in group.result["test"]):
            for run in group.runs:
                facts = _run_facts(group, run, scenario)
                rows.append(who(scenario, group.name) | {key.replace("_", " "): value for key, value in facts.items()})
                data.append(keys(scenario, group.name) | facts)
    return Table("runs", "Every run.", shown(rows), pd.DataFrame(data), printed=False)


def with_intervals(scored: Scored) -> dict[str, object]:
    cells = {TITLES[score]: scored.interval(score) for score in ("gini", "tss", "brier_skill")}
    return who(scored.entry.scenario, scored.entry.name) | cells


def score_data(scored: Scored) -> dict[str, object]:
    entry, group, repeats = scored.entry, scored.entry.group, scored.repeats
    row = keys(entry.scenario, entry.name) | {
        "group": group.result["group"] if group else None,
        "runs": len(group.runs) if group else 0,
        "repeats": len(repeats),
        "regions": scored.bootstrap.regions,
        "positive_regions": scored.bootstrap.positive_regions,
    }
    for score in WITH_INTERVALS:
        row |= bounds(score, scored.interval(score))
    for score in RANKED_BY:
        row |= {f"{score}_sd": repeats[score].std(), f"{score}_max": repeats[score].max()}
    return row | repeats.mean().to_dict() | {"optimism": entry.optimism, "flux_mae": entry.flux_mae}


def _run_facts(group: Group, run: FinishedRun, scenario: str) -> dict[str, object]:
    result, recipe = run.result, group.result["settings"]["recipe"]
    facts: dict[str, object] = {"seed": result["seed"], "fold": result["fold"], "best_epoch": result["best_epoch"]}
    for split, scores in (("validation", result["validation"]), ("test", result["test"])):
        facts |= {f"{split}_{score}": scores[scenario][score] for score in ("tss", "gini") if scores}
    return facts | {
        "recipe": f"{recipe['name']}, {result['epochs']} epochs, {recipe['image_size']} px"
        if recipe
        else "closed form",
        "masked_test_frames": result["frames"]["test"]["masked"],
        "run": run.folder.path.name,
    }
