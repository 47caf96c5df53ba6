"""Where forecasts work: scores within parts of the test samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from data_prep.plumbing.errors import InputError
from flarebench.reporting.analysis import Analysis
from flarebench.reporting.samples import NEEDS_NOAA, has_noaa
from flarebench.reporting.scores import Scored, score_entries

CENTRAL = 45  # degrees from the central meridian
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Stratum:
    name: str
    scenario: str
    scores: list[Scored]

    @property
    def samples(self) -> int:
        return len(self.scores[0].entry.labels)

    @property
    def events(self) -> int:
        return int(self.scores[0].entry.labels.sum())

    @property
    def has_both_classes(self) -> bool:
        return 0 < self.events < self.samples


@dataclass(frozen=True)
class Division:
    title: str
    divide: Callable[[pd.DataFrame], dict[str, pd.Series]]  # the samples, to a mask for each stratum
    needs_noaa: bool = True


def _by_year(samples: pd.DataFrame) -> dict[str, pd.Series]:
    years = samples.end.dt.year
    return {str(year): years == year for year in np.unique(years)}


def _by_longitude(samples: pd.DataFrame) -> dict[str, pd.Series]:
    away = samples.longitude.abs()
    return {f"within {CENTRAL}°": away <= CENTRAL, f"beyond {CENTRAL}°": away > CENTRAL, UNKNOWN: away.isna()}


def _by_flaring(samples: pd.DataFrame) -> dict[str, pd.Series]:
    return {"flared": samples.flared == 1, "quiet": samples.flared == 0, UNKNOWN: samples.flared.isna()}


DIVISIONS = {
    "year": Division("the year in which the forecast window opens", _by_year, needs_noaa=False),
    "longitude": Division("distance from the central meridian", _by_longitude),
    "flaring": Division("whether the region had a flare of class C or stronger in the 24 hours before", _by_flaring),
}


def check_division(by: str, samples: pd.DataFrame) -> None:
    if DIVISIONS[by].needs_noaa and not has_noaa(samples):
        raise InputError(
            f"--by {by} needs NOAA's reports. Add them to the runs' pack with: {NEEDS_NOAA}. "
            "If the pack has moved, give --data PACK."
        )


def stratify(by: str, samples: pd.DataFrame, analyses: list[Analysis]) -> list[Stratum]:
    """Everyone's scores in each stratum that has test samples. Thresholds stay as they were."""
    strata = []
    for analysis in analyses:
        for name, inside in DIVISIONS[by].divide(samples).items():
            ids = samples.id[inside]
            if analysis.best.samples.id.isin(ids).any():
                entries = [entry.among(ids) for entry in analysis.entries]
                strata.append(Stratum(name, analysis.scenario, score_entries(entries)))
    return strata
