import numpy as np
import pytest

from flarebench.report import main
from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import read_cohorts
from flarebench.reporting.outside import read_outsiders
from flarebench.reporting.report import build_report
from flarebench.reporting.request import Request
from flarebench.scoring.choices import Choices
from tests.helpers import read_csv, refused, unwrapped
from tests.reporting.conftest import gini, held_out


@pytest.fixture(scope="module")
def theirs(cross_validated):
    rows = held_out(cross_validated, "94").query("scenario == 'c_plus'").sample(60, random_state=0)
    return rows.assign(probability=(0.3 * rows.label + np.random.default_rng(0).uniform(0, 0.7, 60)).round(3))


def test_they_are_ranked_and_paired_on_the_common_samples(theirs, cross_validated, tmp_path, capsys):
    file = tmp_path / "Huang_2018.csv"
    # Their own labels, here wrong, are ignored, and so is a sample that we don't have.
    file.write_text(
        theirs.assign(label=0)[["id", "scenario", "probability", "label"]].to_csv(index=False) + "x,c_plus,1,0"
    )
    main([str(cross_validated), "--only", "94", "--with", str(file), "--out", str(tmp_path)])
    scores = read_csv(tmp_path / "scores.csv").set_index(["scenario", "model"])
    ours = held_out(cross_validated, "94").query("scenario == 'c_plus' and id in @theirs.id")
    assert scores.samples["c_plus"].tolist() == [60, 60] and scores.samples["m_plus"].tolist() == [72]
    assert scores.gini["c_plus"].to_dict() == pytest.approx({"Huang_2018": gini(theirs), "stats": gini(ours)})
    (pair,) = read_csv(tmp_path / "comparisons.csv").query("score == 'gini'").itertuples()
    assert (pair.first, pair.second) == ("94 stats", "Huang_2018") and pair.low < pair.difference < pair.high
    assert pair.difference == pytest.approx(gini(ours) - gini(theirs))
    assert "outside forecasts" in (tmp_path / "scores.tex").read_text()
    assert "60 of 72" in unwrapped(capsys.readouterr().out)


def test_our_own_probabilities_score_as_we_do(cross_validated, tmp_path):
    rows = held_out(cross_validated, "magnetogram").query("scenario == 'm_vs_c'")
    rows[["id", "scenario", "probability"]].to_csv(tmp_path / "clean.csv", index=False)
    saved = rows[["probability", "scenario", "id"]].assign(probability=100 * rows.probability, scenario=" M_vs_C ")
    saved.rename(columns=str.title).to_csv(
        tmp_path / "excel.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig"
    )
    rows.assign(score=rows.probability - 5)[["id", "scenario", "score"]].to_csv(tmp_path / "logits.csv", index=False)
    flags = {"clean": {}, "excel": {"kind": "percent"}, "logits": {"kind": "score", "threshold": "-4.5"}}
    outsiders = [read_outsiders(tmp_path / f"{name}.csv", Choices(**given))[0] for name, given in flags.items()]
    analysis = analyse(read_cohorts(cross_validated)[0][0], outsiders)[1]
    found = {scored.entry.name.key: scored for scored in analysis.compared}
    for score in ("gini", "tss", "brier_skill"):
        for name in ("clean", "excel"):
            assert found[name].interval(score) == pytest.approx(found["magnetogram stats"].interval(score))
    assert found["logits"].interval("gini") == found["clean"].interval("gini")
    assert np.isnan(found["logits"].interval("brier_skill").value)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda rows: rows.assign(probability=100 * rows.probability), "--kind percent"),
        (lambda rows: rows.assign(probability=[-999, *rows.probability[1:]]), "--missing"),
        (lambda rows: rows.iloc[[0, 0, 1]], "occurs twice"),
        (lambda rows: rows.assign(id="x" + rows.id), "Use their ids"),
        (lambda rows: rows.assign(scenario="M1+"), "row 2: Unknown scenario"),
        (lambda rows: rows.assign(probability=""), "no forecast to compare"),
        (lambda rows: rows.drop(columns="scenario"), "id, scenario and probability"),
        (lambda rows: rows[rows.probability > 0.7], "lack a class"),
    ],
)
def test_nothing_is_guessed(change, message, theirs, cross_validated, tmp_path):
    change(theirs[["id", "scenario", "probability"]]).to_csv(tmp_path / "theirs.csv", index=False)
    arguments = [cross_validated, "--only", "94", "--with", tmp_path / "theirs.csv", "--out", tmp_path / "out"]
    assert message in refused(main, *arguments) and not (tmp_path / "out").exists()


def test_two_files_of_one_name_are_refused(theirs, cross_validated, tmp_path):
    theirs[["id", "scenario", "probability"]].to_csv(tmp_path / "a.csv", index=False)
    assert "Two forecasters" in refused(main, cross_validated, *["--with", tmp_path / "a.csv"] * 2)


def test_their_probabilities_are_not_moved_to_another_event_rate(theirs, cross_validated, tmp_path):
    theirs[["id", "scenario", "probability"]].to_csv(tmp_path / "theirs.csv", index=False)
    request = Request(outsiders=read_outsiders(tmp_path / "theirs.csv", Choices()), event_rates={"c_plus": 0.1})
    found = build_report(cross_validated, request).sections[0].tables["reweighted"].data.set_index("model")
    errors = ((theirs.probability - theirs.label) ** 2).groupby(theirs.label).mean()
    assert found.brier_skill["theirs"] == pytest.approx(1 - (0.9 * errors[0] + 0.1 * errors[1]) / (0.1 * 0.9))
