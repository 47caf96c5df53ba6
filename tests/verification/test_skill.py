import numpy as np
import pytest
import scores.categorical
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from flarebench.verification import skill
from flarebench.verification.calibration import calibrate


@st.composite
def cases(draw):
    """Labels of both classes, and scores with many ties."""
    rng, n = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 60))
    labels = np.r_[0, 1, rng.integers(2, size=n)]
    return labels, np.round(rng.normal(labels * draw(st.floats(-2, 4))), draw(st.integers(0, 3)))


@given(cases())
def test_ranking_scores_match_scikit_learn(case):
    labels, values = case
    false_alarms, hits, _ = metrics.roc_curve(labels, values, drop_intermediate=False)
    best, threshold = skill.best_tss(labels, values)
    assert skill.gini(labels, values) == pytest.approx(2 * metrics.roc_auc_score(labels, values) - 1)
    assert skill.pr_auc(labels, values) == pytest.approx(metrics.average_precision_score(labels, values))
    assert best == pytest.approx((hits - false_alarms).max()) == skill.tss(labels, values >= threshold)
    np.testing.assert_allclose(skill.roc(labels, values)[:2], [false_alarms, hits])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(cases())
def test_categorical_scores_match_the_scores_package(case):
    labels, alarms = case[0], case[1] >= 0.5
    table = scores.categorical.BinaryContingencyManager(xr.DataArray(alarms * 1.0), xr.DataArray(labels * 1.0))
    theirs = {"tss": table.true_skill_statistic, "hss": table.heidke_skill_score, "hit_rate": table.hit_rate}
    theirs |= {"false_alarm_ratio": table.false_alarm_ratio, "event_rate": table.base_rate}
    ours = skill.categorical_scores(labels, alarms)
    for name, score in theirs.items():
        assert ours[name] == pytest.approx(float(score()), nan_ok=True)
    assert [ours[key] for key in ("tn", "fp", "fn", "tp")] == metrics.confusion_matrix(labels, alarms).ravel().tolist()


@given(cases())
def test_probability_scores_match_scikit_learn(case):
    labels, chances = case[0], 1 / (1 + np.exp(-case[1]))
    reference = metrics.brier_score_loss(labels, np.full(len(labels), 0.3))
    assert skill.brier_skill(labels, chances, 0.3) == pytest.approx(
        1 - metrics.brier_score_loss(labels, chances) / reference
    )


@given(cases())
def test_weights_equal_repeated_samples(case):
    labels, values = case
    weights = np.random.default_rng(0).integers(1, 4, (len(labels), 2)).astype(np.float32)
    rows = np.repeat(np.arange(len(labels)), weights[:, 1].astype(int))
    assert skill.gini(labels, values, weights)[1] == pytest.approx(skill.gini(labels[rows], values[rows]))
    assert skill.tss(labels, values > 0, weights)[1] == pytest.approx(skill.tss(labels[rows], values[rows] > 0))


@given(cases())
def test_calibration_keeps_the_ranking_and_alarms_at_the_event_rate(case):
    labels, values = case
    fitted = calibrate(labels, values, 0.1)
    assert fitted.slope > 0
    assert skill.gini(labels, fitted.probability(values)) == pytest.approx(skill.gini(labels, values))
    assert fitted.probability(fitted.threshold) == pytest.approx(0.1)


def test_calibration_nears_logistic_regression_with_many_samples():
    rng = np.random.default_rng(0)
    labels = rng.random(20_000) < 0.2
    values = 50 + 10 * rng.normal(1.5 * labels)
    expected = LogisticRegression().fit(values[:, None], labels).predict_proba(values[:, None])[:, 1]
    fitted = calibrate(labels, values, labels.mean())
    np.testing.assert_allclose(fitted.probability(values), expected, atol=0.01)
    assert fitted.threshold == pytest.approx(57.5, abs=0.3)


def test_our_threshold_beats_that_of_best_validation_tss_with_few_events():
    from scipy.stats import norm

    rng, labels, gains = np.random.default_rng(0), np.arange(70) < 6, []
    for _ in range(300):
        values = rng.normal(1.5 * labels)
        ours, best = calibrate(labels, values, 0.1).threshold, skill.best_tss(labels, values)[1]
        gains.append(np.subtract(*(norm.cdf(t) - norm.cdf(t - 1.5) for t in (ours, best))))
    assert np.mean(gains) > 0.02
