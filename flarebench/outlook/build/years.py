"""The forecast from the reports, verified with each year held out in turn, beside the McIntosh table."""

from collections import defaultdict

import numpy as np
import pandas as pd

from data_prep.noaa import HISTORY
from flarebench.outlook.checking import verify
from flarebench.outlook.classes import SCENARIOS, labels
from flarebench.outlook.reports_model import ReportsModel, all_quiet
from flarebench.outlook.windows import Windows


def verify_years(windows: Windows) -> pd.DataFrame:
    held_out = defaultdict(list)
    for year in windows.disk.time.dt.year.unique():
        rest = Windows(*(table[table.time.dt.year != year] for table in (windows.regions, windows.disk)))
        regions, disk = (table[table.time.dt.year == year] for table in (windows.regions, windows.disk))
        model, no_flares = ReportsModel.fit(rest), dict.fromkeys(HISTORY, np.nan)
        ours = _with(regions, model.regions(regions))
        blind = _with(regions, model.regions(regions.assign(**no_flares)))
        classic = _with(regions, mcintosh_table(rest.regions, regions))
        forecasts = {
            "ours": (ours, model.disk(disk, ours)),
            "ours, without flare history": (blind, model.disk(disk.assign(**no_flares), blind)),
            "McIntosh table": (classic, 1 - all_quiet(classic, disk.time)),
        }
        for name, (rows, of_disk) in forecasts.items():
            held_out["regions with spots", name].append(rows[rows.spotless == 0])
            held_out["all listed regions", name].append(rows)
            held_out["whole disk", name].append(_with(disk, of_disk))
    return pd.DataFrame([row for key in sorted(held_out) for row in _scores(*key, pd.concat(held_out[key]))])


def mcintosh_table(past: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """The past rate of each class of sunspot group. One more window at the mean rate steadies a rare class."""
    happened = labels(past).dropna()
    by_class = happened.groupby(past.mcintosh)
    rates = (by_class.sum() + happened.mean()) / (by_class.count() + 1)
    return rates.reindex(rows.mcintosh).fillna(happened.mean()).to_numpy()


def _with(rows: pd.DataFrame, probabilities: np.ndarray) -> pd.DataFrame:
    return rows.assign(**dict(zip(SCENARIOS, probabilities.T, strict=True)))


def _scores(of: str, model: str, rows: pd.DataFrame) -> list[dict[str, object]]:
    return [
        {
            "of": of,
            "model": model,
            "scenario": scenario,
            "windows": skill.forecasts,
            "events": skill.events,
            "expected": round(skill.expected),
            "Brier skill": "{:.3f} [{:.3f}, {:.3f}]".format(skill.brier_skill, *skill.interval),
            "Gini": round(skill.gini, 3),
        }
        for scenario in SCENARIOS
        if (skill := verify(rows, scenario))
    ]
