"""Forecasts that need no images, fitted on the rows that the runs trained on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from data_prep.noaa import FEATURES
from flarebench.data.scenarios import JOINT, parse_scenario, targets
from flarebench.data.splits import WINDOW
from flarebench.reporting.entries import Entry, entry_from
from flarebench.reporting.names import Name
from flarebench.reporting.samples import has_noaa
from flarebench.verification.decisions import calibrate_scenarios, decide, event_rates, with_best_thresholds
from flarebench.verification.forecasts import Forecasts

DATE_ONLY = Name("date only", base_label="Date only")
MCINTOSH_RATES = Name("McIntosh rates")
NOAA_RIDGE = Name("NOAA ridge")
CLIMATOLOGY = Name("climatology", base_label="Climatology")
PERSISTENCE = Name("persistence", base_label="Persistence")
BASELINES = (DATE_ONLY, MCINTOSH_RATES, NOAA_RIDGE, CLIMATOLOGY, PERSISTENCE)
DATE_WINDOW = pd.Timedelta(days=180)
PRIOR_SAMPLES = 2  # pull a rate that rests on few samples to that of all training rows
RIDGE_PENALTY = 1.0  # in samples per feature
Baseline = Callable[[pd.DataFrame, pd.DataFrame, str], np.ndarray]  # training rows, other rows, scenario: scores


def persistence(samples: pd.DataFrame) -> pd.Series:
    """By id, the peak flux of the region's latest window that had closed by forecast time, if there is one."""
    now = samples.sort_values(["end", "id"])[["id", "region", "end", "peak_flux"]]
    closed = now.assign(end=(now.end + WINDOW).astype(now.end.dtype)).drop(columns="id")
    return (
        pd.merge_asof(now.drop(columns="peak_flux"), closed, on="end", by="region").set_index("id").peak_flux.dropna()
    )


def date_only(train: pd.DataFrame, asked: pd.DataFrame, scenario: str) -> np.ndarray:
    """The rate of events in the 180 days around a sample. It knows the solar cycle, and nothing of the region."""
    train = _labelled(train, scenario).sort_values("end")
    first = train.end.searchsorted(asked.end - DATE_WINDOW / 2, side="left")
    last = train.end.searchsorted(asked.end + DATE_WINDOW / 2, side="right")
    events_before = np.r_[0, train.label.cumsum()]
    return _log_odds(events_before[last] - events_before[first], last - first, train.label.mean())


def mcintosh_rates(train: pd.DataFrame, asked: pd.DataFrame, scenario: str) -> np.ndarray:
    """The rate of events in regions of the same McIntosh class. An unknown class gets the rate of all."""
    train = _labelled(train, scenario)
    table = train.groupby("mcintosh").label.agg(["sum", "size"]).reindex(asked.mcintosh).fillna(0)
    return _log_odds(table["sum"].to_numpy(), table["size"].to_numpy(), train.label.mean())


def noaa_ridge(train: pd.DataFrame, asked: pd.DataFrame, scenario: str) -> np.ndarray:
    """Log peak flux from NOAA's features, whatever the scenario. An unknown feature takes its mean."""
    features = train[list(FEATURES)]
    mean, spread = features.mean(), features.std(ddof=0).clip(lower=0.01)
    known, new = (((rows[list(FEATURES)] - mean) / spread).fillna(0).to_numpy(float) for rows in (train, asked))
    log_flux = targets(JOINT, train.peak_flux).astype(float)
    penalty = RIDGE_PENALTY * len(FEATURES) * np.eye(len(FEATURES))
    weights = np.linalg.solve(known.T @ known + penalty, known.T @ (log_flux - log_flux.mean()))
    return new @ weights + log_flux.mean()


def baselines_for(samples: pd.DataFrame) -> dict[Name, Baseline]:
    if not has_noaa(samples):
        return {DATE_ONLY: date_only}
    return {DATE_ONLY: date_only, MCINTOSH_RATES: mcintosh_rates, NOAA_RIDGE: noaa_ridge}


def baseline_entries(samples: pd.DataFrame, like: Entry) -> list[Entry]:
    """Each baseline on the samples of a group's entry, fitted once for each of that group's folds."""
    assert like.group is not None
    folders = {run.result["fold"]: run.folder for runs in like.group.repeats for run in runs}
    dealt = [samples.assign(role=pd.read_csv(folder.samples, usecols=["role"]).role) for folder in folders.values()]
    pooled = like.group.result["split"] == "cv"
    entries = []
    for name, baseline in baselines_for(samples).items():
        tables = [baseline_predictions(baseline, fold, like.scenario) for fold in dealt]
        entry = entry_from(name, like.scenario, [pd.concat(tables)] if pooled else tables, pooled)
        entries.append(entry.among(like.samples.id))
    return entries


def unfitted_entries(samples: pd.DataFrame, best: Entry) -> list[Entry]:
    """Climatology, and persistence beside the best model on the samples that it covers."""
    labels, rate = best.labels, np.asarray(best.repeats[0].climatology)
    never = np.zeros_like(labels)
    entries = [Entry(CLIMATOLOGY, best.scenario, best.samples, [Forecasts(labels, never, never, rate, rate)])]
    past = persistence(samples)
    covered = best.among(past.index.to_series())
    if len(covered.samples):
        flux = past[covered.samples.id].to_numpy()
        repeated = Forecasts(covered.labels, flux, flux >= parse_scenario(best.scenario).positive[0], None, np.nan)
        same = Name(f"{best.name.key}, same samples", base_label="Best model, same n")
        entries += [Entry(PERSISTENCE, best.scenario, covered.samples, [repeated]), replace(covered, name=same)]
    return entries


def baseline_predictions(baseline: Baseline, samples: pd.DataFrame, scenario: str) -> pd.DataFrame:
    """Test predictions, as a run with these `role`s would give them. Only `test_selected` lets a test label enter."""
    train, held_out, test = (samples[samples.role == role] for role in ("train", "validation", "test"))
    rates, scores = event_rates(train.peak_flux, (scenario,)), baseline(train, test, scenario)
    if held_out.empty:  # protocol=test_selected
        calibrations = with_best_thresholds(calibrate_scenarios(test.peak_flux, scores, rates), test.peak_flux, scores)
    else:
        calibrations = calibrate_scenarios(held_out.peak_flux, baseline(train, held_out, scenario), rates)
    table = decide(test[["id", "region", "peak_flux"]], scores, calibrations)
    return table.dropna(subset="label").assign(climatology=rates[scenario])


def _labelled(samples: pd.DataFrame, name: str) -> pd.DataFrame:
    scenario = parse_scenario(name)
    return samples.assign(label=scenario.labels(samples.peak_flux))[scenario.includes(samples.peak_flux)]


def _log_odds(events: np.ndarray, count: np.ndarray, overall: float) -> np.ndarray:
    rate = np.where(count > 0, (events + PRIOR_SAMPLES * overall) / (count + PRIOR_SAMPLES), overall)
    return logit(rate.clip(1e-6, 1 - 1e-6))
