"""A run's predictions.csv, and the output of predict."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import read_cohorts
from flarebench.reporting.tables.scores import score_data
from flarebench.score import main
from tests.helpers import read_csv, refused, run, trained


@pytest.fixture(scope="module")
def folds(pack, tmp_path_factory):
    out = tmp_path_factory.mktemp("folds")
    return out, [trained(pack, out, "stats", scenario="joint", split="cv", fold=fold).path for fold in range(5)]


@pytest.fixture
def predicted():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=120)
    score = rng.normal(label) + 3
    table = pd.DataFrame({"id": range(120), "scenario": "my_own", "score": score, "probability": expit(score - 3.5)})
    table = table.assign(forecast=(score >= 3.2).astype(int), frames=4, status="ok", label=label, missing="")
    table = table.assign(region=table.id // 2, trained_on=table.id < 30, held_out=table.id >= 40)
    return table.assign(split=np.where(table.id < 80, "training", "test"), protocol="strict", synthetic=False)


def gini(rows, column="score"):
    return pytest.approx(2 * roc_auc_score(rows.label, rows[column]) - 1)


def tss(rows, alarms):
    return pytest.approx(balanced_accuracy_score(rows.label, alarms, adjusted=True))


def test_a_runs_predictions_give_its_result(folds, scored):
    folder = folds[1][0]
    result = json.loads((folder / "result.json").read_text())
    found = json.loads(run("flarebench.score", folder / "predictions.csv", "--json").stdout)
    for scenario, expected in result["test"].items():
        assert all(found[scenario][key] == expected[key] for key in ("tss", "gini", "hss", "pr_auc", "samples"))
        assert found[scenario]["left_out"]["other_split"] == result["validation"][scenario]["samples"]
        assert "SYNTHETIC" in str(found[scenario]["notes"])
    expected = result["validation"]["m_plus"]
    flags = ["--split", "validation", "--scenario", "m_plus", "--climatology", expected["climatology"]]
    assert scored(folder / "predictions.csv", *flags)["brier_skill"] == pytest.approx(expected["brier_skill"])


def test_joined_folds_give_the_reports_scores(folds, scored, saved, tmp_path):
    out, folders = folds
    files = [folder / "predictions.csv" for folder in folders]
    (tmp_path / "cat.csv").write_text("".join(path.read_text() for path in files))
    for path in (tmp_path / "cat.csv", saved(pd.concat(map(read_csv, files)))):
        found = scored(path)
        for analysis in analyse(read_cohorts(out)[0][0]):
            row = score_data(*analysis.compared)
            for key in ("tss", "gini", "samples", "gini_low"):
                assert (found[analysis.scenario][key] or np.nan) == pytest.approx(row[key] or np.nan, nan_ok=True)
        assert found["m_vs_c"]["ranked_by"] == "probability"


def test_saturated_probabilities_do_not_tie_one_models_scores(predicted, scored, saved):
    table = predicted.assign(held_out=True, probability=predicted.probability.clip(upper=0.4))
    assert scored(saved(table))["gini"] == gini(table) != scored(saved(table), "--score", "probability")["gini"]


def test_only_held_out_rows_count_in_any_split(predicted, scored, printed, saved):
    held_out, path = predicted[40:], saved(predicted)
    found = scored(path)
    assert (found["samples"], found["gini"], found["tss"]) == (80, gini(held_out), tss(held_out, held_out.forecast))
    assert found["left_out"]["not_held_out"] == 40 and "40 of regions that the model trained" in printed(path)
    assert scored(path, "--split", "test")["gini"] == gini(predicted[80:])
    assert [part["samples"] for part in scored(path, "--by", "held_out").values()] == [0, 80]
    assert "120 of regions that the model trained" in refused(main, saved(predicted.assign(held_out=False)))


def test_the_threshold_is_on_the_probability(predicted, scored, saved):
    rows, path = predicted[40:], saved(predicted.assign(flux_estimate=10 ** (predicted.score - 9)))
    for flags in ([], ["--score", "probability", "--label", "label", "--group", "region"]):
        found = scored(path, "--threshold", 0.5, *flags)
        assert (found["column"], found["tss"]) == ("probability", tss(rows, rows.probability >= 0.5))
    on_score = scored(path, "--score", "score", "--threshold", 4)
    assert (on_score["tss"], on_score["brier_skill"]) == (tss(rows, rows.score >= 4), found["brier_skill"])
    assert scored(path, "--score", "flux_estimate", "--threshold", "M1")["tss"] == on_score["tss"]


def test_partial_rows_count_and_abstentions_do_not(predicted, scored, saved):
    table = predicted.astype({"forecast": "Int64", "label": "Int64"})
    table.loc[40:42, ["score", "probability", "forecast", "status"]] = [np.nan, np.nan, pd.NA, "abstained: no frames"]
    table.loc[43:44, "label"] = pd.NA
    table.loc[45:50, ["status", "missing"]] = ["partial: 2 of 4 frames", "94: 2 steps"]
    found = scored(saved(table))
    assert found["gini"] == gini(predicted[45:]) and "--by status" in str(found["notes"])
    assert found["left_out"] == {"other_split": 0, "not_held_out": 40, "no_forecast": 3, "no_label": 2}


def test_an_earlier_predicts_training_rows_are_refused(predicted, scored, saved):
    earlier = predicted.drop(columns=["held_out", "split", "missing"])
    assert "predict again" in refused(main, saved(earlier))
    assert scored(saved(earlier[80:]))["gini"] == gini(earlier[80:])
