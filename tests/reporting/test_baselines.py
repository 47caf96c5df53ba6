import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.preprocessing import StandardScaler

from data_prep import demo
from data_prep.__main__ import main as pack_command
from data_prep.noaa import FEATURES
from data_prep.pack.reading import read_samples
from flarebench.data.splits import assign_roles
from flarebench.reporting import baselines
from flarebench.reporting.report import build_report
from tests.helpers import trained


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, len(FEATURES))), columns=FEATURES)
    return table.assign(
        id=[f"{k // 3}_{k}" for k in range(300)],
        region=[str(k // 3) for k in range(300)],
        split=["training"] * 240 + ["test"] * 60,
        end=pd.Timestamp("2012") + pd.to_timedelta(rng.integers(1500, size=300), "D"),
        peak_flux=10 ** (-6 + table.log_area + rng.normal(0, 0.5, 300)),
        mcintosh=rng.choice(["Axx", "Dao", "Fkc"], 300),
    )


def test_the_rates_are_those_of_training_rows_alike(samples):
    train, asked = samples[:240], samples[240:].assign(mcintosh=["Hsx", None, *samples.mcintosh[242:]])
    used = train[train.peak_flux < 1e-5]
    labels = used.peak_flux >= 1e-6
    for baseline, alike in (
        (baselines.date_only, lambda row: (used.end - row.end).abs().dt.days <= 90),
        (baselines.mcintosh_rates, lambda row: used.mcintosh == row.mcintosh),
    ):
        expected = [(labels[alike(r)].sum() + 2 * labels.mean()) / (alike(r).sum() + 2) for r in asked.itertuples()]
        np.testing.assert_allclose(expit(baseline(train, asked, "c_vs_0")), expected)


def test_the_ridge_is_scikit_learns(samples):
    train, asked = samples[:240], samples[240:]
    scaler = StandardScaler().fit(train[list(FEATURES)])
    ridge = Ridge(alpha=16).fit(scaler.transform(train[list(FEATURES)]), np.log10(train.peak_flux / 1e-6).clip(-1))
    expected = ridge.predict(scaler.transform(asked[list(FEATURES)]))
    np.testing.assert_allclose(baselines.noaa_ridge(train, asked, "m_plus"), expected, atol=1e-5)


def test_baselines_get_the_best_test_threshold_where_the_runs_do(samples):
    samples["role"] = assign_roles(samples, "official", 0, protocol="test_selected")
    for baseline in baselines.baselines_for(samples).values():
        rows = baselines.baseline_predictions(baseline, samples, "c_plus")
        false_alarms, hits, _ = roc_curve(rows.label, rows.score)
        tss = rows.forecast[rows.label == 1].mean() - rows.forecast[rows.label == 0].mean()
        assert tss == pytest.approx(max(hits - false_alarms))


def test_no_test_label_enters_a_baseline(samples):
    samples["role"] = assign_roles(samples, "official", 0)
    changed = samples.assign(peak_flux=samples.peak_flux.where(samples.role != "test", 1e-4))
    for baseline in baselines.baselines_for(samples).values():
        before, after = (baselines.baseline_predictions(baseline, table, "c_plus") for table in (samples, changed))
        assert len(before) == 60 and before.forecast.nunique() == 2
        pd.testing.assert_frame_equal(*(table[["score", "probability", "forecast"]] for table in (before, after)))


def test_each_fold_has_its_own_baseline(cv_report, cross_validated):
    (section,) = cv_report.sections
    parts = []
    for path in cross_validated.glob("joint/94/*/*/samples.csv"):
        samples = read_samples(path)
        parts.append(baselines.baseline_predictions(baselines.date_only, samples, "c_plus"))
    pooled = pd.concat(parts)
    found = section.tables["baselines"].data.set_index(["scenario", "forecast"]).loc["c_plus", "date only"]
    assert found.samples == pooled.id.nunique() == 72
    assert found.gini == pytest.approx(2 * roc_auc_score(pooled.label.astype(int), pooled.probability) - 1)


def test_noaas_baselines_join_once_the_pack_has_the_reports(tree, pack, tmp_path):
    own = shutil.copytree(pack, tmp_path / "pack")
    folder = trained(own, tmp_path / "runs", "stats", scenario="c_plus")
    assert set(build_report(tmp_path / "runs").sections[0].tables["gains"].data.over) == {"date only"}
    demo.generate_reports(tree, tmp_path / "noaa")
    pack_command([str(tree), "--out", str(own), "--channels", "noaa", "--noaa", str(tmp_path / "noaa")])
    (section,) = build_report(tmp_path / "runs").sections
    gains = section.tables["gains"].data.set_index("over").gini_gain
    assert set(gains.index) == {"date only", "McIntosh rates", "NOAA ridge"}

    table = section.cohort.samples.assign(role=pd.read_csv(folder.samples).role)
    train, test = table[table.role == "train"], table[table.role == "test"]
    theirs = 2 * roc_auc_score(test.peak_flux >= 1e-6, baselines.noaa_ridge(train, test, "c_plus")) - 1
    assert gains["NOAA ridge"] == pytest.approx(folder.read_result()["test"]["c_plus"]["gini"] - theirs)
