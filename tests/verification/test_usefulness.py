import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest

from flarebench.verification import skill
from flarebench.verification.forecasts import Forecasts
from flarebench.verification.reliability import reliability
from flarebench.verification.usefulness import AT_A_RATE, economic_value, score_at_rate


def calibrated(rng, count, shift=0.0):
    chances = expit(rng.normal(shift, 1.5, count))
    return (rng.random(count) < chances).astype(int), chances


def test_reweighting_equals_repeating_the_quiet_samples():
    labels, chances = calibrated(np.random.default_rng(0), 200)
    forecasts = Forecasts(labels, chances, chances > 0.5, chances, labels.mean())
    rows = np.repeat(np.arange(200), np.where(labels, 1, 9))
    moved, rate = (chances / (chances + 9 * (1 - chances)))[rows], labels[rows].mean()
    expected = skill.all_scores(labels[rows], moved, forecasts.forecast[rows], moved, rate)
    for name in AT_A_RATE:
        assert score_at_rate(name, forecasts, rate) == pytest.approx(expected[name])
        assert score_at_rate(name, forecasts, rate, np.full((200, 2), 3.0)) == pytest.approx([expected[name]] * 2)


def test_value_is_the_share_of_the_possible_saving():
    labels, chances = calibrated(np.random.default_rng(0), 300, shift=-2)
    ratios = np.array([0.05, labels.mean(), 0.6])
    for ratio, value in zip(ratios, economic_value(labels, chances, ratios, labels.mean()), strict=True):
        spent = np.where(chances >= ratio, ratio, labels).sum()
        uninformed, perfect = min(ratio * len(labels), labels.sum()), ratio * labels.sum()
        assert value == pytest.approx((uninformed - spent) / (uninformed - perfect))


def test_rare_events_fill_every_bin_and_the_bands_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        labels, chances = (np.repeat(each, 4) for each in calibrated(rng, 1500, shift=-4))  # four alike to a region
        bins = reliability(labels, chances, np.arange(6000) // 4)
        assert len(bins) == 5 and bins[2].forecast < 0.15
        covered += [each.low <= each.forecast <= each.high for each in bins]
    assert 0.93 < np.mean(covered) < 0.995


@pytest.mark.parametrize("events", [0, 7, 40])
def test_independent_samples_get_clopper_and_pearsons_band(events):
    (found,) = reliability(np.arange(40) < events, [np.full(40, 0.2)] * 3, np.arange(40))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(events, 40).proportion_ci()))
