import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from aiapy.calibrate import degradation
from aiapy.calibrate.util import get_correction_table
from astropy.time import Time
from astropy.utils import iers

from data_prep.channels import CHANNELS, CLIP
from data_prep.darkening import KNOT_DAYS, KNOT_OFFSETS, grey_offsets

AIA = CHANNELS[:8]
LARGEST_ERROR = 1.5  # grey levels
FROM_AIAPY = {
    "2012-01-01": [1.009, 0.823, 0.976, 0.942, 0.895, 0.309, 0.771, 0.927],
    "2016-01-01": [0.903, 0.617, 0.740, 0.812, 0.783, 0.095, 0.272, 0.876],
    "2024-04-01": [0.903, 0.507, 0.740, 0.493, 0.402, 0.056, 0.172, 0.772],
}


def grey(rate, channel):
    low, high = np.log10(CLIP[channel])
    return 255 * (np.log10(rate) - low) / (high - low)


def assert_undoes(sensitivities, channel, times):
    corrected = grey(500 * np.asarray(sensitivities), channel) + grey_offsets([channel], times)[:, 0]
    np.testing.assert_allclose(corrected, grey(500, channel), atol=LARGEST_ERROR)


@pytest.mark.parametrize("channel", AIA)
def test_the_offset_undoes_known_sensitivities(channel):
    sensitivities = [row[AIA.index(channel)] for row in FROM_AIAPY.values()]
    assert_undoes(sensitivities, channel, np.array(list(FROM_AIAPY), "datetime64[ns]"))


@pytest.mark.parametrize("channel", AIA)
def test_against_aiapy(channel, real_tree):
    with iers.conf.set_temp("auto_download", False):
        table = get_correction_table(next((real_tree.parent / "sdo").glob("aia_V10_*_response_table.txt")))
        epochs = np.unique(table["T_START"][table["WAVELNTH"].value == int(channel)].datetime64)
        times = [*pd.date_range("2010-03-24", "2026-12-31", 60).to_numpy(), *epochs]
        times = np.array([*times, *(epochs[1:] - np.timedelta64(1, "h"))], "datetime64[s]")
        sensitivities = degradation(int(channel) * u.angstrom, Time(times), correction_table=table)
    assert_undoes(sensitivities, channel, times)


def test_the_knots_are_the_whole_rule():
    times = pd.Series(pd.date_range("2000-01-01", "2040-01-01", 500))
    offsets = grey_offsets(CHANNELS, times)
    assert offsets.shape == (500, 10) and offsets.dtype == np.float32
    assert not offsets[:, 8:].any() and not offsets[0].any()
    np.testing.assert_array_equal(offsets[-1], offsets[-100])
    days = (times - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    np.testing.assert_allclose(offsets[:, 5], np.interp(days, KNOT_DAYS, KNOT_OFFSETS["304"]), atol=1e-4)
    assert (np.diff(KNOT_DAYS.astype(np.float32)) > 0).all()
    assert np.isnan(grey_offsets(["304"], [np.datetime64("NaT")])).all()
