"""Files as forecasters bring them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score

from flarebench.score import main
from tests.helpers import refused

RNG = np.random.default_rng(0)
LOG_FLUX = RNG.uniform(-7.5, -4.2, 200)
FLUX = np.array([float(f"{flux:.1e}") for flux in [1e-5, *10 ** LOG_FLUX[1:]]])
EVENT = (FLUX >= 1e-5).astype(int)
LOGIT = RNG.normal(LOG_FLUX + 5)
CHANCE = (1 / (1 + np.exp(-LOGIT))).round(2)
ESTIMATE = np.array([float(f"{flux:.1e}") for flux in 10 ** (LOGIT.clip(-2.5, 1.5) - 5)])
TABLE = pd.DataFrame({"chance": CHANCE, "label": EVENT})


def goes_class(flux):
    mantissa, exponent = f"{flux:.1e}".split("e")
    return "ABCMX"[int(exponent) + 8] + mantissa


def assert_scores(found, labels=EVENT, values=CHANCE, threshold=0.5):
    assert found["samples"] == len(labels)
    assert found["gini"] == pytest.approx(2 * roc_auc_score(labels, values) - 1)
    assert found["tss"] == pytest.approx(balanced_accuracy_score(labels, values >= threshold, adjusted=True))


def test_a_spreadsheets_file(scored, printed, saved):
    table = pd.DataFrame({"Flared": EVENT == 1, "My P": CHANCE, "AR": np.arange(200) // 4, "Issue date": "2014-01-01"})
    path = saved(table.assign(remarks="checked"), sep=";", decimal=",", encoding="utf-8-sig", index=True)
    found = scored(path, "--label", "flared", "--threshold", 0.6, "--group", "ar")
    assert_scores(found, threshold=0.6)
    assert found["gini_low"] < found["gini"] < found["gini_high"] and found["regions"] == 50
    assert found["column"] == "my_p"
    text = printed(path, "--label", "flared", "--score", "my p")
    assert f"{found['gini']:.3f}" in text and "No intervals" in text and "column my_p" in text


@pytest.mark.parametrize("form", ["{:.0f}", "{:.1f}%", "{:.0f} %"])
def test_percentages(form, scored, saved):
    path = saved(TABLE.assign(chance=[form.format(100 * chance) for chance in CHANCE]))
    assert "--kind" in refused(main, path)
    found = scored(path, "--kind", "percent")
    assert_scores(found)
    assert found["brier_skill"] == pytest.approx(1 - brier_score_loss(EVENT, CHANCE) / EVENT.var())
    assert_scores(scored(path, "--kind", "percent", "--threshold", 29), threshold=0.29)
    assert "Write 50, or 0.5%" in refused(main, path, "--kind", "percent", "--threshold", 0.5)
    assert_scores(scored(path, "--kind", "percent", "--threshold", "0.5%"), threshold=0.005)


def test_percentages_of_at_most_one_stay_percentages(scored, saved):
    found = scored(saved(TABLE), "--kind", "percent", "--threshold", 0.5)
    assert_scores(found)
    assert found["brier_skill"] == pytest.approx(1 - brier_score_loss(EVENT, CHANCE / 100) / EVENT.var())


def test_scores_are_never_taken_for_probabilities(scored, saved):
    for values in (LOGIT, CHANCE):
        found = scored(saved(TABLE.assign(chance=values)), "--kind", "score", "--threshold", 0.2)
        assert_scores(found, values=values, threshold=0.2)
        assert found["brier_skill"] is None


@pytest.mark.parametrize("estimates", [ESTIMATE, list(map(goes_class, ESTIMATE))])
@pytest.mark.parametrize("labels", [EVENT, FLUX, list(map(goes_class, FLUX))])
def test_fluxes(estimates, labels, scored, printed, saved):
    path = saved(pd.DataFrame({"estimate": estimates, "label": labels}))
    assert "--kind" in refused(main, path) or "--event" in refused(main, path)
    found = scored(path, "--kind", "flux", "--threshold", "1e-5")
    assert_scores(found, values=ESTIMATE, threshold=1e-5)
    assert found["brier_skill"] is None
    assert "threshold          1e-05\n" in printed(path, "--kind", "flux", "--threshold", "M1")


@pytest.mark.parametrize("words", ["Y N", "yes no", "1 -1", "+1.0 -1.0", "TRUE FALSE", "1.000e+00 0.000e+00"])
def test_yes_and_no(words, scored, saved):
    path = saved(TABLE.assign(label=np.where(EVENT, *words.split())))
    assert_scores(scored(path))
    assert_scores(scored(path, "--missing=-1"))


def test_the_event_level_is_the_users_or_the_scenarios(scored, saved):
    table = TABLE.assign(label=[goes_class(flux) if flux >= 1e-6 else "none" for flux in FLUX])
    assert "--event" in refused(main, saved(table))
    assert_scores(scored(saved(table), "--event", "M3"), FLUX >= 3e-5)
    assert_scores(scored(saved(table.assign(label=table.label.str[0].replace("n", "0"))), "--event", "M"))
    assert "--event" in refused(main, saved(table.assign(scenario="mine")))
    found = scored(saved(pd.concat([table.assign(scenario="c_plus"), table.assign(scenario="m_vs_c")])))
    assert_scores(found["c_plus"], FLUX >= 1e-6)
    assert_scores(found["m_vs_c"], EVENT[FLUX >= 1e-6], CHANCE[FLUX >= 1e-6])
    assert found["m_vs_c"]["left_out"]["no_label"] == (FLUX < 1e-6).sum()
    path = saved(TABLE.assign(chance=ESTIMATE, label=FLUX))
    assert_scores(scored(path, "--kind", "flux", "--event", "C"), FLUX >= 1e-6, ESTIMATE, 1e-6)
    assert_scores(scored(path, "--kind", "flux", "--event", "M", "--threshold", "C3"), EVENT, ESTIMATE, 3e-6)


def test_each_scenario_keeps_its_own_event(scored, printed, saved):
    table = TABLE.assign(label=FLUX)
    path = saved(pd.concat(table.assign(scenario=name) for name in ("c_plus", "m3_plus")))
    assert_scores(scored(path)["c_plus"], FLUX >= 1e-6)
    assert_scores(scored(path)["m3_plus"], FLUX >= 3e-5)
    text = printed(path)
    assert text.count("Events: label") == 1 and text.splitlines()[-1].split()[:2] == ["m3_plus", "200"]
    assert "their own event" in refused(main, path, "--event", "M")
    assert "defines no event" in refused(main, saved(pd.concat(table.assign(scenario=s) for s in ("c_plus", "mine"))))


def test_a_column_named_probability_may_stay_small(scored, saved):
    found = scored(saved(pd.DataFrame({"probability": CHANCE / 1000, "label": EVENT})))
    assert found["gini"] == pytest.approx(2 * roc_auc_score(EVENT, CHANCE) - 1)


def test_missing_values_are_left_out_and_counted(scored, printed, saved):
    gaps = pd.DataFrame({"chance": ["-0.01", "-999.0", "", "NA", 0.9, 0.9], "label": [0, 1, 0, 1, "", -999]})
    path = saved(pd.concat([gaps, TABLE]))
    assert "--missing" in refused(main, path, "--missing=-999")
    arguments = [path, "--missing=-0.01", "--missing=-999"]
    assert_scores(scored(*arguments))
    assert scored(*arguments)["left_out"] == {"other_split": 0, "not_held_out": 0, "no_forecast": 4, "no_label": 2}
    assert "4 without a forecast; 2 without a label" in printed(*arguments)


def test_models_scenarios_and_any_column_are_scored_apart(scored, printed, saved):
    good = TABLE.assign(id=range(200), model="Good", year=2012 + np.arange(200) % 2)
    both = pd.concat([good, good.assign(model="bad", chance=1 - CHANCE)])
    found = scored(saved(both), "--score", "chance")
    assert_scores(found["Good"])
    assert_scores(found["bad"], values=1 - CHANCE)
    assert_scores(scored(saved(good), "--score", "chance"))
    assert list(scored(saved(good), "--score", "chance", "--by", "model")) == ["Good"]
    path = saved(pd.concat([both.assign(scenario="mine"), both.assign(scenario="yours")]))
    assert_scores(scored(path, "--by", "Year")["Good"]["yours"]["2013"], EVENT[1::2], CHANCE[1::2])
    assert_scores(scored(path, "--by", "year", "--scenario", "mine")["Good"]["2012"], EVENT[::2], CHANCE[::2])
    assert printed(path, "--by", "year").count("year               2013") == 4


def test_one_class_gives_null(scored, saved):
    found = scored(saved(pd.DataFrame({"label": 1, "score": [0.2, 0.9]})))
    assert found["tss"] is found["gini"] is None and found["hit_rate"] == 0.5


def test_a_long_cell_costs_only_its_own_length(scored, saved):
    table = pd.concat([TABLE] * 10).assign(region=["x" * 20_000] + ["a"] * 1999)
    path = saved(table)
    tracemalloc.start()
    found = scored(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found["regions"] == 2 and peak < 80e6  # padded to the longest, the regions take 160 MB
    assert len(refused(main, saved(table.assign(chance=table.region)))) < 500


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("label,p\n1,0.2\n2,0.3", "", "row 3: label '2'"),
        ("label,p\n1,0.2\n0,0.3\n-1,0.3", "", "row 4: label '-1'.*--missing"),
        ("label,p\n1,0.2\n0,0.3", "--event M", "Drop --event"),
        ("label,p\nM,0.2\nC,0.3", "--event M5", "row 2: label 'M' may be above or below"),
        ("label,p\nM1.2,0.2\n,0.3", "--event M", "row 3.*no flare, or unknown"),
        ("label,p\nM1.2,0.2", "--event 5", "--event 5 is not"),
        ("flare,p\n1,0.2", "", "--label"),
        ("label,p,p_day_1\n1,0.2,0.3", "", "--score"),
        ("id,lead_time,label,p\na,1,1,0.2\na,2,1,0.3", "--score p", "occurs twice.*--by"),
        ("label,p,q\n1,0.2,0.3", "", "--score"),
        ("label,p\n1,0.2", "--score q", "--score one of: p"),
        ("label,p,p\n1,0.2,0.3", "--score p", "exactly one column"),
        ("label,p\n1,inf\n0,1", "", "row 2"),
        ("label,p\n1,20", "", "row 2.*--kind percent"),
        ("label,p\n1,120", "--kind percent", "between 0 and 100"),
        ("label,p\n1,-2", "", "--missing.*--kind score"),
        ("label,p\n1,2e-5\n0,1e-7", "", "--kind flux"),
        ("label,p (%)\n1,1\n0,0.5", "", "--kind percent"),
        ("label,p\n1,-5", "--kind flux --threshold M", "row 2.*W/m²"),
        ("label,p\n1,2", "--kind score", "--threshold"),
        ("label,p\n1,2e-5", "--kind flux", "--threshold"),
        ("label,p\n1,0.2", "--threshold 50", "--threshold 50 is not a probability"),
        ("label,p\n1,0.2", "--kind score --threshold nan", "finite"),
        ("label,p\n1,0.2", "--by year", "column named year"),
        ("label,p\n1,\n,0.2", "", "no row to score: 1 without a forecast; 1 without a label"),
        ("id,label,p\na,1,0.2\na,0,0.3", "", "row 3: id 'a' occurs twice"),
        ("region,date,label,p\n1,2014-01-01,1,0.2\n1,2014-01-01,1,0.3", "", "twice with the same date.*--by"),
        ("label,p,split\n1,1,a\n0,0,b", "", "--split. Choose from: a, b"),
    ],
)
def test_refusals_name_the_cause_and_the_flag(text, flags, message, tmp_path):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(SystemExit, match=message):
        main([str(tmp_path / "f.csv"), *flags.split()])
