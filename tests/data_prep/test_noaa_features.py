"""Describing a region from NOAA's reports."""

import tempfile
from datetime import datetime, timedelta
from math import cos, exp, log10, radians
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from data_prep.noaa import FEATURES, HISTORY, SUMMARY, Reports, describe
from tests.data_prep.noaa_text import (
    DAY,
    SPOTS,
    events_path,
    row,
    summary_path,
    write_events,
    write_quiet_days,
    write_summary,
)

TODAY = datetime(2014, 10, 22)
NOON = TODAY + DAY / 2
MINUTE = timedelta(minutes=1)


@pytest.fixture
def archive(tmp_path):
    write_quiet_days(tmp_path, TODAY)
    return tmp_path


def described(archive, region="12192", time=NOON):
    return describe(Reports.open(str(archive), time, time, None), [region], [time]).iloc[0]


def unknown(description):
    return {name for name in [*FEATURES, "flared"] if pd.isna(description[name])}


def test_every_column_by_hand(archive):
    write_events(archive, TODAY, row("0540 0550 0600", "C1.7"), row("0700 0705 0710", "X1.0", "2193", event="1"))
    write_events(archive, TODAY - DAY, row("1740 1750 1800", "B3.4"))
    write_events(archive, TODAY - 2 * DAY, row("1140 1150 1200", "C8.5"))
    write_events(archive, TODAY - 10 * DAY, row("1140 1150 1200", "M1.7"))
    write_events(archive, TODAY - 15 * DAY, row("1140 1150 1159", "X1.7"))
    c, b, m, old_m = (exp(-days / 2) for days in (0.25, 0.75, 2, 10))
    longitude = -6 + 13.21 / 2  # degrees a day at 14°
    expected = {"mcintosh": "Fkc", "hale": "Beta-Gamma-Delta", "longitude": longitude, "latitude": -14, "flared": 1}
    expected |= {"log_flux_12h": log10(2.1e-6), "log_flux_1d": log10(2.5e-6), "log_flux_3d": log10(12.5e-6)}
    expected |= {"log_flux_15d": log10(32.5e-6), "log_flares": log10(1 + c + b + m + old_m)}
    expected |= {"log_c_flares": log10(1 + c + m + old_m), "log_m_flares": log10(1 + m + old_m)}
    expected |= {"log_area": log10(2411), "log_spots": log10(59), "log_extent": log10(21), "gamma": 1, "delta": 1}
    expected |= {"zurich": 7, "penumbra": 6, "compactness": 4, "limb": 1 - cos(radians(longitude))}
    assert described(archive).to_dict() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("days_back", "expected"),
    [
        ([], set()),
        ([0], {*HISTORY, "flared"} - {"log_flux_3d", "log_flux_15d"}),
        ([1], {*HISTORY, "flared"} - {"log_flux_12h", "log_flux_15d"}),
        ([8], set()),
        ([8, 9, 10, 11], {"log_flux_15d"}),
    ],
)
def test_a_missing_day_is_unknown_not_quiet(days_back, expected, archive):
    for back in days_back:
        events_path(archive, TODAY - back * DAY).unlink()
    assert unknown(described(archive)) == expected


def test_known_days_stand_for_a_missing_one(archive):
    for back in range(17):
        write_events(archive, TODAY - back * DAY, row("0540 0550 0600"))
    whole = described(archive)
    events_path(archive, TODAY - 8 * DAY).unlink()
    assert described(archive).log_flux_15d == whole.log_flux_15d
    events_path(archive, TODAY - DAY).unlink()
    assert described(archive).flared == 1


def test_hours_after_a_list_was_made_are_unknown(archive):
    write_events(archive, TODAY, created=NOON - 10 * MINUTE)
    assert described(archive).flared == 0
    assert "flared" in unknown(described(archive, time=NOON + DAY / 4))


def test_new_spotless_and_forgotten_regions(archive):
    write_summary(archive, TODAY, plages=["2187  N09W61   316"])
    spotless, new = described(archive, "12187"), described(archive, "12199")
    assert spotless.mcintosh == "spotless" and not spotless[list(SUMMARY)].drop("limb").any()
    assert unknown(new) == set(SUMMARY) and (new.flared, new.log_flux_15d) == (0, -7)
    assert described(archive, "2192").longitude == pytest.approx(-6 + 13.21 * 1.5, abs=0.01)  # yesterday's listing
    for back in (1, 2):
        summary_path(archive, TODAY - back * DAY).unlink()
    assert unknown(described(archive)) == set(SUMMARY)


def test_rows_keep_their_order_and_may_be_unanswerable(archive):
    write_events(archive, TODAY, row("0540 0550 0600"))
    reports = Reports.open(str(archive), TODAY, NOON, None)
    regions, times = ["12192", "", "12192", "12192", "12187"], [NOON, NOON, pd.NaT, TODAY, NOON]
    table = describe(reports, pd.Series(regions, index=[9, 8, 7, 6, 5]), pd.Series(times))
    assert table.flared.fillna(-1).tolist() == [1, -1, -1, 0, 0] and table.loc[[1, 2]].isna().all(axis=None)
    assert list(describe(reports, [], [])) == list(table)
    assert describe(reports, ["sample"], [NOON]).isna().all(axis=None)


# Minutes from TODAY to a flare's end, its length, its class and its region
FLARES = st.lists(
    st.tuples(
        st.integers(-1500, 3000), st.integers(0, 200), st.sampled_from(["B2.0", "X1.0"]), st.sampled_from(["2192", ""])
    ),
    max_size=6,
)


def write_flares(root, flares):
    rows = {TODAY + days * DAY: [] for days in range(-2, 4)}
    for event, (minutes, length, strength, region) in enumerate(flares):
        end = TODAY + minutes * MINUTE
        begin = end - length * MINUTE
        times = f"{begin:%H%M} {begin:%H%M} {end:%H%M}"
        rows[begin.replace(hour=0, minute=0)].append(row(times, strength, region, str(event)))
    for day in rows:
        write_events(root, day, *rows[day])


@example(opens=30, issued=30, flares=[], others=[])
@given(st.integers(0, 1439), st.integers(0, 1439), FLARES, FLARES)
def test_changing_everything_later_changes_no_feature(opens, issued, flares, others):
    time, issued = TODAY + opens * MINUTE, TODAY + issued * MINUTE

    def description(flares, later_listing, later_days):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            write_quiet_days(root, TODAY)
            write_flares(root, flares)
            write_summary(root, TODAY, SPOTS if issued < time else later_listing, issued=f"{issued:%H%M}")
            write_summary(root, TODAY + DAY, later_listing)
            if not later_days:
                events_path(root, TODAY + DAY).unlink()
            return describe(Reports.open(folder, time, time + 2 * DAY, None), ["12192"], [time])

    earlier = [flare for flare in flares if flare[0] < opens]
    later = [(max(minutes, opens), *rest) for minutes, *rest in [*others, (opens, 30, "X9.0", "2192")]]
    changed = description(earlier + later, "2192 N30W60   100  0010 Axx  01   01 Alpha", later_days=False)
    pd.testing.assert_frame_equal(changed, description(flares, SPOTS, later_days=True), check_exact=True)
    assert changed.notna().all(axis=None)
