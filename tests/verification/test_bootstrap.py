"""Simulated regions whose samples share both their class and their error, as real ones do."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import norm

from flarebench.verification import bootstrap as module
from flarebench.verification import skill
from flarebench.verification.bootstrap import RegionBootstrap

TRIALS = 300


def world(rng, regions):
    region = np.repeat(np.arange(regions), rng.integers(1, 9, regions))
    labels = (region < regions * 0.3) & (rng.random(len(region)) < 0.7)
    return region, labels, lambda: 0.8 * rng.normal(size=regions)[region] + 0.6 * rng.normal(size=len(region))


@pytest.mark.parametrize(("regions", "separation"), [(45, 1.0), (90, 1.0), (90, 2.2)])
def test_intervals_cover(regions, separation):
    rng, covered = np.random.default_rng(0), []
    truths = 2 * norm.cdf(separation / 2**0.5) - 1, 2 * norm.cdf(separation / 2) - 1
    for _ in range(TRIALS):
        region, labels, noise = world(rng, regions)
        values = separation * labels + noise()
        bootstrap = RegionBootstrap(labels, region, replicates=200)
        found = bootstrap.estimate(
            [partial(skill.gini, labels, values), partial(skill.tss, labels, values > separation / 2)]
        )
        if bootstrap.supported:
            covered.append(
                [low <= t <= high for t, (low, high) in zip(truths, map(bootstrap.interval, found), strict=True)]
            )
    print("coverage of Gini and TSS", np.mean(covered, axis=0))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def compared(rng, separations):
    region, labels, noise = world(rng, 90)
    shared, bootstrap = noise(), RegionBootstrap(labels, region, replicates=200)
    models = [partial(skill.gini, labels, s * labels + shared + 0.5 * noise()) for s in separations]
    return bootstrap.compare(bootstrap.estimate(models)).real


def test_equal_models_are_rarely_told_apart_and_unequal_ones_are():
    rng = np.random.default_rng(1)
    false_alarms = np.mean([compared(rng, [1.2] * 10).any() for _ in range(TRIALS)])
    print("family-wise false-positive rate", false_alarms)
    assert false_alarms <= 0.06
    assert np.mean([compared(rng, [1.8, 0.8, 0.8])[0, 1] for _ in range(50)]) > 0.8


@pytest.mark.parametrize(("events", "noise"), [(9, 1.0), (30, 0.0)])
def test_no_interval_from_few_regions_or_a_perfect_score(events, noise):
    labels = np.arange(60) < events
    bootstrap = RegionBootstrap(labels, np.arange(60))
    (found,) = bootstrap.estimate([partial(skill.gini, labels, np.random.default_rng(0).normal(labels, noise))])
    assert np.isfinite(found.value) and np.isnan(bootstrap.interval(found)).all()


def test_bounding_memory_does_not_change_the_result(monkeypatch):
    region, labels, noise = world(np.random.default_rng(0), 60)
    statistics = [partial(skill.gini, labels, labels + noise())]
    (whole,) = RegionBootstrap(labels, region).estimate(statistics)
    monkeypatch.setattr(module, "MAX_WEIGHTS", 5000)
    np.testing.assert_array_equal(RegionBootstrap(labels, region).estimate(statistics)[0].replicates, whole.replicates)


def test_regions_are_drawn_in_the_order_of_their_names_as_text():
    regions = np.random.default_rng(0).permutation(120) % 40
    (found,) = RegionBootstrap(regions < 20, regions, replicates=3).estimate([partial(weight_of, regions == 2)])
    position = sorted(map(str, range(40))).index("2")
    draws = np.random.default_rng(0).integers(40, size=(3, 40))
    np.testing.assert_array_equal(found.replicates, 3 * (draws == position).sum(axis=1))


def weight_of(rows, weights):
    return rows.sum() if weights is None else weights[rows].sum(axis=0)
