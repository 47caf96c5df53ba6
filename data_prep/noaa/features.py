"""A region when a forecast window opens, from only what had been issued, or had ended, by then."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from data_prep.noaa.reports import HISTORY_DAYS, SUMMARY_DAYS, Reports, as_times
from data_prep.noaa.summaries import SPOTLESS
from data_prep.noaa.text import full_number
from data_prep.positions import LIMB, rotation_rate
from data_prep.samples import CLASS_FLUX

DAY = pd.Timedelta(days=1)
QUIET_FLUX = 1e-7  # W/m², added to a sum before its logarithm
C_FLUX, M_FLUX = CLASS_FLUX


@dataclass(frozen=True)
class Past:
    """The last `days`, weighted by exp(−age / `decay`). Of that weight, `least_known` must have reports."""

    days: float
    least_known: float
    decay: float = np.inf

    def weight(self, age: np.ndarray) -> np.ndarray:
        return np.where((age > 0) & (age <= self.days), np.exp(-age.clip(0) / self.decay), 0)

    def share_within(self, age: np.ndarray) -> np.ndarray:
        """How much of the weight lies on times younger than `age`."""
        age = age.clip(0, self.days)
        if self.decay == np.inf:
            return age / self.days
        return np.expm1(-age / self.decay) / np.expm1(-self.days / self.decay)


LAST_DAY = Past(1, least_known=0.95)
FADING = Past(HISTORY_DAYS, least_known=0.8, decay=2)
FLUX_SUMS = {
    "log_flux_12h": Past(0.5, least_known=0.95),
    "log_flux_1d": LAST_DAY,
    "log_flux_3d": Past(3, least_known=0.8),
    "log_flux_15d": Past(HISTORY_DAYS, least_known=0.75),
}
FADING_COUNTS = {"log_flares": 0, "log_c_flares": C_FLUX, "log_m_flares": M_FLUX}  # of at least this flux

# The three letters of a McIntosh class, each from the least developed to the most
MCINTOSH = {"zurich": "ABHCDEF", "penumbra": "xrsahk", "compactness": "xoic"}

READABLE = ("mcintosh", "hale", "longitude", "latitude", "flared")
HISTORY = (*FLUX_SUMS, *FADING_COUNTS)
SUMMARY = ("log_area", "log_spots", "log_extent", *MCINTOSH, "gamma", "delta", "limb")
FEATURES = (*HISTORY, *SUMMARY)


def describe(reports: Reports, regions: Sequence[str], times: ArrayLike) -> pd.DataFrame:
    """A row of `READABLE` and `FEATURES` for each region and the time when its window opens. NaN is unknown."""
    numbers = [full_number(int(region)) if str(region).isdecimal() else None for region in regions]
    asked = pd.DataFrame({"region": numbers, "opens": as_times(times)})
    valid = asked.dropna().astype({"region": str})
    table = _summary(reports, valid).join(_history(reports, valid))
    # Rounded, so that a fingerprint doesn't depend on the last bit of a machine's logarithm.
    return table.reindex(index=asked.index, columns=[*READABLE, *FEATURES]).round(4)


def describe_disk(reports: Reports, times: ArrayLike) -> pd.DataFrame:
    """`HISTORY` of the whole Sun: of all flares, whether or not NOAA named their region."""
    asked = pd.DataFrame({"region": "", "opens": as_times(times)})
    parts = []
    for _, month in asked.groupby(asked.opens.dt.to_period("M")):  # all at once would pair each time with each flare
        near = reports.flares.end.between(month.opens.min() - HISTORY_DAYS * DAY, month.opens.max())
        parts.append(_history(replace(reports, flares=reports.flares[near].assign(region="")), month))
    return pd.concat(parts).sort_index()[list(HISTORY)]


def _summary(reports: Reports, asked: pd.DataFrame) -> pd.DataFrame:
    asked = asked.sort_values("opens")
    listing = pd.merge_asof(
        asked,
        reports.regions.sort_values("issued", kind="stable"),
        left_on="opens",
        right_on="issued",
        by="region",
        allow_exact_matches=False,
        tolerance=SUMMARY_DAYS * DAY,
    ).set_index(asked.index)
    table = listing[["mcintosh", "hale", "latitude"]].copy()
    table["longitude"] = listing.longitude + rotation_rate(listing.latitude) * ((listing.opens - listing.day) / DAY)
    table["limb"] = 1 - np.cos(np.radians(table.longitude.clip(-LIMB, LIMB)))
    for name in ("area", "spots", "extent"):
        table[f"log_{name}"] = np.log10(1 + listing[name])
    for place, (name, letters) in enumerate(MCINTOSH.items()):
        ranks = {code: _rank(code, place, letters) for code in listing.mcintosh.dropna().unique()}
        table[name] = listing.mcintosh.map(ranks).astype(float)
    for name in ("gamma", "delta"):
        found = {hale: name in hale.lower() for hale in listing.hale.dropna().unique()}
        table[name] = listing.hale.map(found).astype(float)
    return table


def _rank(mcintosh: str, place: int, letters: str) -> float:
    if mcintosh == SPOTLESS:
        return 0
    return 1 + letters.index(mcintosh[place]) if len(mcintosh) == 3 and mcintosh[place] in letters else np.nan


def _history(reports: Reports, asked: pd.DataFrame) -> pd.DataFrame:
    """Where a small part of the past has no report, the rest stands for it."""
    pairs = asked.assign(row=np.arange(len(asked))).merge(reports.flares.dropna(subset="end"), on="region")
    age, flux = ((pairs.opens - pairs.end) / DAY).to_numpy(), pairs.peak_flux.to_numpy()
    oldest, youngest = _known_ages(reports, asked.opens)

    def seen(values: np.ndarray, past: Past) -> np.ndarray:
        return np.bincount(pairs.row, values * past.weight(age), minlength=len(asked))

    def total(values: np.ndarray, past: Past) -> np.ndarray:
        known = (past.share_within(oldest) - past.share_within(youngest)).sum(axis=1)
        return seen(values, past) / np.where(known >= past.least_known, known, np.nan)

    table = pd.DataFrame(index=asked.index)
    for name, past in FLUX_SUMS.items():
        table[name] = np.log10(QUIET_FLUX + total(flux, past))
    for name, weakest in FADING_COUNTS.items():
        table[name] = np.log10(1 + total(flux >= weakest, FADING))
    table["flared"] = np.where(seen(flux >= C_FLUX, LAST_DAY) > 0, 1, total(flux >= C_FLUX, LAST_DAY))
    return table


def _known_ages(reports: Reports, opens: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """For each time and each day of its history: how many days ago the part of it with a report begins and ends."""
    times, day = opens.to_numpy()[:, None], np.timedelta64(1, "D")
    days = opens.dt.normalize().to_numpy()[:, None] - np.arange(HISTORY_DAYS + 1) * day
    until = reports.event_days.reindex(days.ravel()).to_numpy().reshape(days.shape)
    return (times - days) / day, (times - np.fmax(until, days)) / day
