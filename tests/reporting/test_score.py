import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from flarebench.score import main
from tests.helpers import refused, results, run


@pytest.fixture
def scored(capsys):
    def call(*arguments):
        main([*map(str, arguments), "--json"])
        return json.loads(capsys.readouterr().out)

    return call


def test_a_runs_predictions_give_its_result(sweep):
    folder, result = next(iter(results(sweep[0]).items()))
    found = json.loads(run("flarebench.score", folder / "predictions.csv", "--json").stdout)
    assert all(found[key] == result["test"]["m_vs_0"][key] for key in ("tss", "gini", "hss", "samples"))
    assert "SYNTHETIC" in str(found["notes"])


def test_anyones_file(scored, tmp_path, capsys):
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.3
    table = pd.DataFrame({"Flared": labels, "My P": 1 / (1 + np.exp(-rng.normal(labels))), "AR": np.arange(200) // 4})
    table.to_csv(tmp_path / "f.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    arguments = [tmp_path / "f.csv", "--score", "my p", "--label", "flared", "--threshold", 0.6]
    found = scored(*arguments, "--group", "ar")
    assert found["gini"] == pytest.approx(2 * roc_auc_score(labels, table["My P"]) - 1)
    assert found["tss"] == pytest.approx(balanced_accuracy_score(labels, table["My P"] >= 0.6, adjusted=True))
    assert found["gini_low"] < found["gini"] < found["gini_high"] and found["regions"] == 50
    main(list(map(str, arguments)))
    printed = capsys.readouterr().out
    assert f"{found['gini']:.3f}" in printed and "No intervals" in printed


def test_one_class_gives_null(scored, tmp_path):
    (tmp_path / "f.csv").write_text("label,score\n1,0.2\n1,0.9\n")
    found = scored(tmp_path / "f.csv")
    assert found["tss"] is found["gini"] is None and found["hit_rate"] == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,score\n1,0.2\n2,0.3", "row 3: label '2'"),
        ("label,score\n1,0.2\n0,", "row 3: score is empty"),
        ("label,score\n1,inf\n0,1", "row 2"),
        ("id,label,score\na,1,0.2\na,0,0.3", "occurs twice"),
        ("label,p\n1,0.2", "--score"),
        ("label,probability\n1,20", "between 0 and 1"),
        ("label,score,split\n1,1,a\n0,0,b", "Choose from: a, b"),
    ],
)
def test_bad_files(text, message, tmp_path):
    (tmp_path / "f.csv").write_text(text)
    assert message in refused(main, tmp_path / "f.csv")
