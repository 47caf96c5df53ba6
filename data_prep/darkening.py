"""AIA's loss of sensitivity over the years, as grey levels to add to a frame."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from data_prep.channels import CHANNELS, CLIP

# Sensitivity relative to launch, at the times (UTC) where its trend bends. Two times an hour apart mark a jump.
# From version 10 of the AIA team's response table (2020-11-19), as aiapy's `degradation` reads it.
SENSITIVITY = {
    "94": {
        "2010-03-24": 1.00,
        "2011-01-27T14": 1.20,
        "2011-05-20T17": 1.00,
        "2015-04-01": 0.903,
        "2020-06-01T12": 0.903,
    },
    "131": {"2010-03-24": 1.00, "2010-10-01": 0.927, "2019-01-01": 0.515, "2020-06-01T12": 0.507},
    "171": {
        "2010-03-24": 1.00,
        "2011-01-27T15": 0.994,
        "2014-07-01": 0.859,
        "2015-04-01": 0.752,
        "2020-06-01T12": 0.740,
    },
    "193": {"2010-03-24": 1.00, "2015-05-01T11": 0.858, "2018-01-01": 0.675, "2020-06-01T12": 0.493},
    "211": {
        "2010-03-24": 1.00,
        "2011-01-27T14": 0.959,
        "2013-07-01": 0.819,
        "2015-04-01": 0.830,
        "2018-06-18T17": 0.611,
        "2020-06-01T12": 0.402,
    },
    "304": {
        "2010-03-24": 1.00,
        "2011-01-27T14": 0.515,
        "2011-01-27T15": 0.633,
        "2011-10-01": 0.297,
        "2013-01-01": 0.368,
        "2013-10-01": 0.298,
        "2014-10-01": 0.182,
        "2015-05-01T11": 0.106,
        "2018-06-18T17": 0.0555,
        "2020-06-01T12": 0.0555,
    },
    "335": {
        "2010-03-24": 1.00,
        "2011-02-24T18": 0.746,
        "2011-02-24T19": 1.08,
        "2012-04-10T11": 0.672,
        "2012-04-10T12": 0.808,
        "2012-10-01": 0.644,
        "2015-04-01": 0.301,
        "2018-04-01": 0.203,
        "2020-06-01T12": 0.172,
    },
    "1700": {
        "2010-03-24": 1.00,
        "2011-01-27T15": 1.03,
        "2012-01-01T11": 0.927,
        "2012-01-01T12": 0.843,
        "2012-04-01": 0.854,
        "2013-08-15T23": 0.774,
        "2013-08-16": 0.815,
        "2014-04-01": 0.874,
        "2018-01-01": 0.867,
        "2020-06-01T12": 0.772,
    },
}


def days_since_1970(times: ArrayLike) -> np.ndarray:
    return (np.asarray(times, "datetime64[us]") - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def _offsets_at(days: np.ndarray, channel: str) -> np.ndarray:
    """The frames are logarithmic, so dividing by the sensitivity adds a constant."""
    if channel not in SENSITIVITY:  # HMI
        return np.zeros(len(days))
    times, sensitivities = list(SENSITIVITY[channel]), list(SENSITIVITY[channel].values())
    darkest, brightest = CLIP[channel]
    offsets = -255 * np.log10(sensitivities) / np.log10(brightest / darkest)
    return np.interp(days, days_since_1970(times), offsets)


# Every channel on one grid: linear between the knots, and constant outside them.
KNOT_DAYS = np.unique(days_since_1970([time for times in SENSITIVITY.values() for time in times]))
KNOT_OFFSETS = {channel: _offsets_at(KNOT_DAYS, channel) for channel in CHANNELS}


def grey_offsets(channels: Sequence[str], times: ArrayLike) -> np.ndarray:
    """N × channels grey levels that undo the darkening at N times. An unknown time (NaT) gives NaN."""
    days = days_since_1970(times)
    offsets = np.empty((len(days), len(channels)), np.float32)
    for column, channel in enumerate(channels):
        offsets[:, column] = np.interp(days, KNOT_DAYS, KNOT_OFFSETS[channel])
    return offsets
