"""The shipped model's parts, against independent implementations and NOAA's real reports."""

from datetime import datetime

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sunpy.coordinates import Helioprojective, sun

from data_prep.sun.regions import open_reports
from flarebench.outlook.build.years import verify_years
from flarebench.outlook.classes import SCALES, SCENARIOS, events_on_scale
from flarebench.outlook.drawing import on_disk
from flarebench.outlook.image_term import ImageTerm
from flarebench.outlook.logistic import Scaler, fit_logistic
from flarebench.outlook.reports_model import ReportsModel
from flarebench.outlook.weights import SHIPPED, Weights
from flarebench.outlook.windows import DISK_FEATURES, REGION_FEATURES, describe_windows
from tests.data_prep.sdo_files import on_sun

SHIPS = Weights.read(SHIPPED)


def test_the_fit_matches_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 5))
    events = rng.random(2000) < expit(features @ [2, -1, 0, 0.5, 0] - 2)
    theirs = LogisticRegression(C=1 / 40, tol=1e-8).fit(features, events)
    np.testing.assert_allclose(fit_logistic(features, events, 40), [*theirs.intercept_, *theirs.coef_[0]], atol=1e-3)


def test_an_unknown_feature_is_drawn_given_the_known():
    pairs = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 20_000)
    scaler = Scaler.fit(pd.DataFrame(pairs, columns=["a", "b"]))
    draws = scaler.draws(pd.DataFrame({"a": [2, 2, np.nan], "b": [np.nan, 1, np.nan]}))
    np.testing.assert_allclose(draws.mean(axis=0), [[2, 1.6], [2, 1], [0, 0]], atol=0.05)
    np.testing.assert_allclose(draws.std(axis=0), [[0, 0.6], [0, 0], [1, 1]], atol=0.05)


def test_the_image_term_holds_at_the_true_rate_when_fitted_where_flares_are_common():
    rng = np.random.default_rng(0)
    reports, images = rng.normal(size=(2, 200_000))
    flux = 1.5 * reports + images + rng.logistic(size=len(images))
    events, truth = flux[:, None] > [2.5, 4.5, 7], expit((1.5 * reports + images)[:, None] - [2.5, 4.5, 7])
    fits = [LogisticRegression().fit(reports[:, None], column) for column in events.T]
    prior = np.stack([fit.predict_proba(reports[:, None])[:, 1] for fit in fits], axis=1)
    dataset = events[:, 0] | (rng.random(len(images)) < 0.25)
    revised = ImageTerm.fit(prior[dataset], images[dataset], events[dataset]).revise(prior, images)
    assert events[dataset, 0].mean() > 2.5 * events[:, 0].mean()
    np.testing.assert_allclose(revised.mean(axis=0)[:2], events.mean(axis=0)[:2], rtol=0.1)
    assert np.abs(revised - truth).mean() < 0.2 * np.abs(prior - truth).mean()


@given(arrays(float, (3, 28), elements=st.floats(-4, 4) | st.just(np.nan)), st.floats(-50, 50))
def test_probabilities_are_ordered_and_the_disk_is_likeliest(z, evidence):
    model, time = SHIPS.reports, datetime(2024, 5, 9)
    regions = pd.DataFrame(model.region_scaler.mean + z[:, :18] * model.region_scaler.std, columns=REGION_FEATURES)
    disk = pd.DataFrame(model.disk_scaler.mean + z[:1, 20:] * model.disk_scaler.std, columns=DISK_FEATURES)
    regions["time"] = disk["time"] = time
    prior = model.regions(regions)
    regions[SCENARIOS] = revised = SHIPS.image_term.revise(prior, np.full(3, evidence))
    whole = model.disk(disk, regions)
    for probabilities in (prior, revised, whole):
        assert (np.diff(probabilities) <= 1e-12).all() and (probabilities > 0).all() and (probabilities <= 1).all()
    assert (whole >= revised - 1e-12).all() and np.abs(logit(revised) - logit(prior)).max() < 5


def test_a_flare_of_c0_7_on_the_old_scale_is_c1_0_on_the_new():
    flux = pd.Series([0.69e-6, 0.7e-6, 1e-6, 0.7e-5]).div(0.85).round(18)
    assert [events_on_scale(flux, scale).sum(axis=1).tolist() for scale in SCALES] == [[0, 0, 1, 1], [0, 1, 1, 2]]


@pytest.mark.parametrize("month", range(1, 13, 2))
def test_regions_are_drawn_where_sunpy_sees_them(month):
    time = datetime(2024, month, 9)
    seen = on_sun(-50, 25, time).transform_to(Helioprojective(observer="earth", obstime=time))
    right, up = (u.Quantity([seen.Tx, seen.Ty]) / sun.angular_radius(time)).to_value(u.one)
    assert on_disk(-50, 25, time) == pytest.approx((right, -up), abs=0.01)


def test_what_ships_is_small_and_holds_no_labels():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 2e6 and not SHIPS.synthetic
    for name in SHIPS.checkpoints:
        state = torch.load(SHIPPED / name, weights_only=True)
        assert set(state) <= {"hyper_parameters", "state_dict", "pytorch-lightning_version", "flarebench"}
        assert not state["flarebench"]["roles"]


def real_windows(real_tree, every):
    times = list(pd.date_range("2012-01-01", "2019-12-31 18:00", freq=every))
    return describe_windows(open_reports(str(real_tree.parent / "noaa"), times, None), times)


def test_the_shipped_weights_are_what_todays_code_fits(real_tree):
    fitted = ReportsModel.fit(real_windows(real_tree, "6h"))
    np.testing.assert_allclose(fitted.region_weights, SHIPS.reports.region_weights, atol=1e-4)
    np.testing.assert_allclose(fitted.disk_weights, SHIPS.reports.disk_weights, atol=1e-4)


def test_the_reports_have_skill_in_years_held_out(real_tree):
    table = verify_years(real_windows(real_tree, "30h")).set_index(["of", "model", "scenario"]).sort_index()
    skill = table["Brier skill"].str.split().str[0].astype(float)
    ours, classic = skill["regions with spots", "ours"], skill["regions with spots", "McIntosh table"]
    assert ours.c_plus > 0.32 and ours.m_plus > 0.22 and classic.c_plus > 0.19 and (ours > classic + 0.05).all()
    assert (skill["whole disk", "ours"] > skill["whole disk", "McIntosh table"]).all()
    counted = table.xs("ours", level="model").query("events > 100")
    np.testing.assert_allclose(counted.expected, counted.events, rtol=0.1)
