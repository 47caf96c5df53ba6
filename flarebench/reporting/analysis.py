"""One scenario of a cohort: each group's scores and intervals, and which differences are real."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from flarebench.data.scenarios import JOINT, SCENARIOS, flux_estimate, parse_scenario
from flarebench.models.settings import STATS
from flarebench.reporting.baselines import baseline_predictions, baselines_for, persistence
from flarebench.reporting.cohorts import Cohort, Group, grouped
from flarebench.reporting.samples import roles_by_fold
from flarebench.runs.ensemble import FinishedRun, ensemble_predictions
from flarebench.verification.bootstrap import Differences, RegionBootstrap
from flarebench.verification.forecasts import WITH_INTERVALS, Forecasts, estimate, interval_columns

RANKED_BY = ("gini", "tss")


@dataclass
class Entry:
    """A group's test forecasts. A repeat is one run, or under `cv` one seed's folds together."""

    group: Group
    samples: pd.DataFrame
    repeats: list[Forecasts]
    flux_mae: float
    row: dict[str, Any]


@dataclass
class Analysis:
    scenario: str
    entries: list[Entry]  # those compared first, best Gini first
    ensembles: list[Entry]
    comparisons: list[dict[str, Any]]
    baselines: list[dict[str, Any]]
    gains: list[dict[str, Any]]
    fitted: dict[str, Entry]

    @property
    def compared(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.row["compared"]]


def analyse(cohort: Cohort) -> list[Analysis]:
    ensembles = [(group, table) for group in cohort.groups if (table := _ensemble(group)) is not None]
    past = persistence(cohort.samples)
    analyses = []
    scored = {scenario for group in cohort.groups for scenario in group["test"]}
    for scenario in [name for name in SCENARIOS if name in scored] + sorted(scored - set(SCENARIOS)):
        entries = [_members(group, scenario) for group in cohort.groups if scenario in group["test"]]
        together = [_entry(g, scenario, [t[t.scenario == scenario]]) for g, t in ensembles if scenario in g["test"]]
        # Only entries with identical samples can be paired; a partial cross-validation has fewer.
        alike = sorted(grouped(entries + together, _ids), key=lambda same: (-len(same[0].samples), -len(same)))
        comparisons = []
        for same in alike:
            members = [entry for entry in same if any(entry is other for other in entries)]
            differences = _score(same, len(members))
            for entry in members:
                entry.row["compared"] = same is alike[0]
            if same is alike[0] and members:
                comparisons = _rank(members, differences)
        entries.sort(key=lambda entry: (not entry.row["compared"], -entry.row["gini"]))
        together.sort(key=lambda entry: -entry.row["gini"])
        rows, gains, fitted = _fitted_baselines(cohort, [entry for entry in entries if entry.row["compared"]], scenario)
        baselines = rows + _baselines(entries[0], scenario, past)
        analyses.append(Analysis(scenario, entries, together, comparisons, baselines, gains, fitted))
    return analyses


def _fitted_baselines(
    cohort: Cohort, entries: list[Entry], scenario: str
) -> tuple[list[dict[str, Any]], list[dict[str, Any]], dict[str, Entry]]:
    """The rows of the baselines, and of each entry's gain over each."""
    group = max((entry.group for entry in entries), key=lambda group: len({run.result["fold"] for run in group.runs}))
    runs = _complete_seeds(group)[0] if group["split"] == "cv" else group.runs
    dealt = [cohort.samples.assign(role=roles) for roles in roles_by_fold(runs).values()]
    bootstrap = RegionBootstrap(entries[0].repeats[0].label, entries[0].samples.region)
    ours = {name: estimate(bootstrap, name, [entry.repeats for entry in entries]) for name in RANKED_BY}
    rows, gains, by_title = [], [], {}
    for title, baseline in baselines_for(cohort.samples).items():
        tables = [baseline_predictions(baseline, samples, scenario) for samples in dealt]
        fitted = _entry(group, scenario, [pd.concat(tables)] if group["split"] == "cv" else tables)
        row = {"scenario": scenario, "forecast": title, "of": len(fitted.samples)}
        row |= pd.DataFrame([repeat.scores() for repeat in fitted.repeats]).mean().to_dict()
        over = [
            {key: e.row[key] for key in ("scenario", "channel", "model", "group")} | {"over": title} for e in entries
        ]
        for name in RANKED_BY:
            (theirs,) = estimate(bootstrap, name, [fitted.repeats])
            row |= interval_columns(bootstrap, name, theirs)
            found = bootstrap.gains([(each, theirs) for each in ours[name]])
            for gain, gap, margin in zip(over, found.difference, found.margin, strict=True):
                gain |= {f"{name}_gain": gap, f"{name}_gain_low": gap - margin, f"{name}_gain_high": gap + margin}
        rows.append(row)
        by_title[title] = fitted
        gains += over
    return rows, gains, by_title


def _ids(entry: Entry) -> tuple[str, ...]:
    return tuple(entry.samples.id.tolist())


def _members(group: Group, scenario: str) -> Entry:
    def rows(run: FinishedRun) -> pd.DataFrame:
        table = run.predictions
        test = table[(table.split == "test") & (table.scenario == scenario)]
        return test.assign(climatology=run.result["test"][scenario]["climatology"])

    repeats = _complete_seeds(group) if group["split"] == "cv" else [[run] for run in group.runs]
    entry = _entry(group, scenario, [pd.concat(map(rows, runs)) for runs in repeats])
    if group["protocol"] == "strict":
        scores = [run.result["test"][scenario] for runs in repeats for run in runs]
        entry.row["optimism"] = np.mean([test["best_tss"] - test["tss"] for test in scores])
    return entry


def _complete_seeds(group: Group) -> list[list[FinishedRun]]:
    """The seeds that have the same folds as the seed with most."""
    seeds = grouped(group.runs, lambda run: run.result["seed"])
    alike = grouped(seeds, lambda runs: tuple(run.result["fold"] for run in runs))
    return max(alike, key=lambda same: (len(same[0]), len(same)))


def _ensemble(group: Group) -> pd.DataFrame | None:
    """Under `cv` each fold has its own, because one fold's validation split is another's test split."""
    teams = [group.runs]
    if group["split"] == "cv":
        teams = grouped(itertools.chain(*_complete_seeds(group)), lambda run: run.result["fold"])
    return pd.concat(map(ensemble_predictions, teams)) if len(teams[0]) > 1 else None


def _entry(group: Group, scenario: str, tables: list[pd.DataFrame]) -> Entry:
    tables = [table.sort_values("id") for table in tables]
    # Folds' raw scores have no common scale; their probabilities do.
    ranked = "probability" if group["split"] == "cv" else "score"
    columns = ("label", ranked, "forecast", "probability", "climatology")
    repeats = [Forecasts(*(table[name].to_numpy(float) for name in columns)) for table in tables]
    errors = [np.abs(flux_estimate(table.score) - table.peak_flux).mean() for table in tables]
    flux_mae = float(np.mean(errors)) if (group["scenario"], scenario) == (JOINT, "c_plus") else np.nan
    row = {"scenario": scenario, "channel": group["channel"], "model": group.model, "group": group["group"]}
    return Entry(group, tables[0][["id", "region"]], repeats, flux_mae, row | {"runs": len(group.runs)})


def _score(entries: list[Entry], members: int) -> dict[str, Differences]:
    """Fill the rows of entries that share their samples, and compare the first `members` of them."""
    bootstrap = RegionBootstrap(entries[0].repeats[0].label, entries[0].samples.region)
    for entry in entries:
        scores = pd.DataFrame([repeat.scores() for repeat in entry.repeats])
        entry.row |= {
            "repeats": len(scores),
            "regions": bootstrap.regions,
            "positive_regions": bootstrap.positive_regions,
        }
        entry.row |= scores.mean().to_dict() | {"flux_mae": entry.flux_mae}
        for name in RANKED_BY:
            entry.row |= {f"{name}_sd": scores[name].std(), f"{name}_max": scores[name].max()}
    differences = {}
    for name in WITH_INTERVALS:
        estimates = estimate(bootstrap, name, [entry.repeats for entry in entries])
        for entry, found in zip(entries, estimates, strict=True):
            entry.row |= interval_columns(bootstrap, name, found)
        if name in RANKED_BY and members:
            differences[name] = bootstrap.compare(estimates[:members])
    return differences


def _rank(entries: list[Entry], differences: dict[str, Differences]) -> list[dict[str, Any]]:
    pairs = []
    for name, found in differences.items():
        best = int(np.argmax([entry.row[name] for entry in entries]))
        for k, entry in enumerate(entries):
            verdict = "worse" if found.real[best, k] else "unknown" if np.isnan(found.margin[best, k]) else "tied"
            entry.row[f"{name}_rank"] = "best" if k == best else verdict
            if (stats := _baseline_of(entry, entries, name)) is not None:
                gain, margin = found.difference[k, stats], found.margin[k, stats]
                entry.row |= {
                    f"{name}_gain": gain,
                    f"{name}_gain_low": gain - margin,
                    f"{name}_gain_high": gain + margin,
                }
                entry.row[f"{name}_gain_over"] = entries[stats].group.name
        for i, j in itertools.combinations(range(len(entries)), 2):
            gap, margin = found.difference[i, j], found.margin[i, j]
            names = {"first": entries[i].group.name, "second": entries[j].group.name}
            pairs.append(
                {"scenario": entries[i].row["scenario"], "score": name}
                | names
                | {"difference": gap, "low": gap - margin, "high": gap + margin}
                | {"real": None if np.isnan(margin) else bool(found.real[i, j])}
            )
    return pairs


def _baseline_of(entry: Entry, entries: list[Entry], name: str) -> int | None:
    """The best `stats` model on the same channel, or failing that on any."""
    stats = [k for k, other in enumerate(entries) if other.group["model"] == STATS]
    if entry.group["model"] == STATS or not stats:
        return None
    return max(stats, key=lambda k: (entries[k].group["channel"] == entry.group["channel"], entries[k].row[name]))


def _baselines(best: Entry, scenario: str, past: pd.Series) -> list[dict[str, Any]]:
    """Climatology, and persistence beside the best model on the samples that it covers."""
    first, flux = best.repeats[0], past.reindex(best.samples.id).to_numpy()
    covered, never = ~np.isnan(flux), np.zeros_like(first.label)
    rows = {
        "climatology": Forecasts(first.label, never, never, np.asarray(first.climatology), first.climatology).scores()
    }
    if covered.any():
        alarms = flux[covered] >= parse_scenario(scenario).positive[0]
        rows["persistence"] = Forecasts(first.label[covered], flux[covered], alarms, None, np.nan).scores()
        ours = [Forecasts(r.label[covered], r.score[covered], r.forecast[covered], None, np.nan) for r in best.repeats]
        rows[f"{best.group.name}, same samples"] = pd.DataFrame([r.scores() for r in ours]).mean().to_dict()
    else:
        rows["persistence"] = {"samples": 0}
    return [{"scenario": scenario, "forecast": name, "of": len(flux)} | scores for name, scores in rows.items()]
