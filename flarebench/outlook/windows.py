"""What NOAA's reports say about each forecast window: before it opens, and once it has closed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from data_prep.noaa import FEATURES, HISTORY, Reports, describe
from data_prep.noaa.features import describe_disk
from data_prep.noaa.summaries import SPOTLESS
from data_prep.positions import LIMB
from data_prep.sun.regions import DISK, outcomes, regions_at, summary_times

REGION_FEATURES = [*FEATURES, "spotless", "setting"]
DISK_FEATURES = [*HISTORY, "log_groups"]
SETTING = 15  # degrees before the west limb, from which a region passes behind it within the window


@dataclass
class Windows:
    """Both tables have `time`, `region`, `issued`, their features, and the columns of `outcomes`."""

    regions: pd.DataFrame  # a row for each time and listed region, with its listing
    disk: pd.DataFrame  # a row for each time that has a recent summary


def describe_windows(reports: Reports, times: Sequence[datetime]) -> Windows:
    regions = regions_at(reports, times)
    regions = add_listing_features(regions.join(describe(reports, regions.region, regions.time)[list(FEATURES)]))

    disk = summary_times(reports, times).dropna().reset_index().assign(region=DISK)
    disk = disk.join(describe_disk(reports, disk.time))
    groups = regions.time[regions.spotless == 0].value_counts()
    disk["log_groups"] = np.log10(1 + groups.reindex(disk.time, fill_value=0).to_numpy())
    return Windows(*(table.join(outcomes(reports, table.region, table.time)) for table in (regions, disk)))


def add_listing_features(rows: pd.DataFrame) -> pd.DataFrame:
    spotless = (rows.mcintosh == SPOTLESS).astype(float).where(rows.mcintosh.notna())
    return rows.assign(spotless=spotless, setting=(rows.longitude - (LIMB - SETTING)).clip(lower=0) / SETTING)
