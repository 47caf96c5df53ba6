"""NOAA's real reports against the dataset's training labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from data_prep.noaa import FEATURES, Reports, describe
from data_prep.samples import flare_class, read_meta_data


@pytest.fixture(scope="module")
def real(real_tree):
    data = (real_tree.parent / "sdobenchmark-labels/training.csv").read_bytes()
    samples = read_meta_data(data, "training.csv", need_labels=True).reset_index(drop=True)
    return samples, Reports.open_for(str(real_tree.parent / "noaa"), samples.end, None)


def test_the_flares_reproduce_the_labels(real):
    samples, reports = real
    pairs = samples[["id", "region", "end"]].merge(reports.flares.drop(columns="end"), on="region")
    inside = pairs[pairs.peak.between(pairs.end, pairs.end + pd.Timedelta(days=1), inclusive="left")]
    largest = inside.groupby("id").peak_flux.max().reindex(samples.id, fill_value=1e-9)
    assert np.isclose(largest, samples.peak_flux, atol=0).mean() > 0.90
    assert (flare_class(largest) == flare_class(samples.peak_flux)).mean() > 0.97


def test_the_features_have_skill_on_other_regions(real):
    samples, reports = real
    features = describe(reports, samples.region, samples.end)[list(FEATURES)]
    model = make_pipeline(StandardScaler(), SimpleImputer(), Ridge(10))
    log_flux, classes = np.log10(samples.peak_flux.clip(lower=1e-7)), flare_class(samples.peak_flux)
    scores = cross_val_predict(model, features, log_flux, groups=samples.region, cv=GroupKFold(5))
    for weaker, stronger, gini in [(0, 1, 0.68), (1, 2, 0.53), (0, 2, 0.91)]:
        used = np.isin(classes, [weaker, stronger])
        assert 2 * roc_auc_score(classes[used] == stronger, scores[used]) - 1 == pytest.approx(gini, abs=0.02)
