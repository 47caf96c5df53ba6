"""NOAA's real reports against the dataset's training labels."""

import json
import warnings
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sunpy.coordinates.sun import L0
from sunpy.io.special.srs import read_srs

from data_prep.noaa import FEATURES, Reports, describe
from data_prep.noaa.archive import summary_name
from data_prep.noaa.latest import DAY, read_region_feed
from data_prep.samples import flare_class, read_meta_data
from data_prep.sun.regions import outcomes


@pytest.fixture(scope="module")
def real(real_tree):
    data = (real_tree.parent / "sdobenchmark-labels/training.csv").read_bytes()
    samples = read_meta_data(data, "training.csv", need_labels=True).reset_index(drop=True)
    return samples, Reports.open_for(str(real_tree.parent / "noaa"), samples.end, None)


def test_the_flares_reproduce_the_labels(real_tree):
    files = sorted((real_tree.parent / "sdobenchmark-labels").glob("*.csv"))
    samples = pd.concat(read_meta_data(file.read_bytes(), file.name, need_labels=True) for file in files)
    reports = Reports.open(str(real_tree.parent / "noaa"), samples.end.min(), samples.end.max() + DAY, None)
    ours = outcomes(reports, samples.region, samples.end).peak_flux
    agrees = ours.notna() & (flare_class(ours) == flare_class(samples.peak_flux))
    assert len(samples) == 8310 and agrees.mean() > 0.97
    assert np.isclose(ours, samples.peak_flux, atol=0).mean() > 0.89


def test_the_summaries_read_as_sunpy_reads_them(real, real_tree):
    _, reports = real
    for day, ours in list(reports.regions.groupby("day"))[::40]:
        with warnings.catch_warnings(action="ignore"):
            table = read_srs(real_tree.parent / "noaa" / summary_name(day))
        table = table[table["ID"] != "II"]
        assert ours.region.astype(int).tolist() == list(table["Number"])
        assert ours.longitude.tolist() == list(table["Longitude"].value)
        assert ours.latitude.tolist() == list(table["Latitude"].value)
        spotted = table[table["ID"] == "I"]
        assert ours.mcintosh.tolist()[: len(spotted)] == list(spotted["Z"])
        assert ours.area.tolist()[: len(spotted)] == list(spotted["Area"].value)


def test_the_feed_of_regions_has_the_time_and_sign_of_its_carrington_longitudes(real_tree):
    path = real_tree.parent / "noaa/solar_regions.json"
    listings = {(each.region, day): each for day, listed in read_region_feed(path).items() for each in listed}
    errors = []
    for record in json.loads(path.read_text()):
        day = datetime.fromisoformat(record["observed_date"]) + DAY
        west = listings[f"1{record['region']}", day].longitude
        errors.append((L0(day).deg + west - record["carrington_longitude"] + 180) % 360 - 180)
    assert len(errors) == 132 and np.median(np.abs(errors)) < 1


def test_the_features_have_skill_on_other_regions(real):
    samples, reports = real
    features = describe(reports, samples.region, samples.end)[list(FEATURES)]
    model = make_pipeline(StandardScaler(), SimpleImputer(), Ridge(10))
    log_flux, classes = np.log10(samples.peak_flux.clip(lower=1e-7)), flare_class(samples.peak_flux)
    scores = cross_val_predict(model, features, log_flux, groups=samples.region, cv=GroupKFold(5))
    for weaker, stronger, gini in [(0, 1, 0.68), (1, 2, 0.53), (0, 2, 0.91)]:
        used = np.isin(classes, [weaker, stronger])
        assert 2 * roc_auc_score(classes[used] == stronger, scores[used]) - 1 == pytest.approx(gini, abs=0.02)
