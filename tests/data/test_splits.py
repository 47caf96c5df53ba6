import multiprocessing

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError
from flarebench.data.batches import RowSampler
from flarebench.data.decisions import calibrate_scenarios, decide
from flarebench.data.module import FlareData
from flarebench.data.splits import SPLITS, assign_roles, check_classes
from flarebench.models.baselines import persistence


def table(seed):
    rng = np.random.default_rng(seed)
    region = np.repeat(np.arange(80), rng.integers(1, 6, 80))
    start = pd.Timestamp("2012") + pd.to_timedelta(region * 3 + rng.integers(12, size=len(region)), "D")
    columns = {"id": np.arange(len(region)).astype(str), "region": region.astype(str), "start": start}
    columns |= {"end": start + pd.Timedelta(hours=12), "split": np.where(region % 5, "training", "test")}
    return pd.DataFrame(columns | {"peak_flux": 10 ** rng.normal(-6.2, 0.9, len(region))})


@given(st.integers(0, 999), st.sampled_from(SPLITS), st.integers(0, 4))
def test_a_region_has_one_role(seed, split, fold):
    samples = table(seed)
    samples["role"] = assign_roles(samples, split, fold)
    assert samples.groupby("region").role.nunique().max() == 1
    test, seen = samples[samples.role == "test"], samples[samples.role.isin(["train", "validation"])]
    if split == "official":
        assert test.equals(samples[samples.split == "test"])
    if split == "chronological":
        assert seen.end.max() + pd.Timedelta(hours=24) <= test.start.min()


@given(st.integers(0, 999))
def test_cv_tests_each_sample_once_in_stratified_folds(seed):
    samples = table(seed)
    tested = np.array([assign_roles(samples, "cv", fold) == "test" for fold in range(5)])
    assert (tested.sum(axis=0) == 1).all()
    strong = samples.peak_flux >= 1e-5
    assert np.ptp(tested @ strong.to_numpy(int)) <= strong.groupby(samples.region).sum().max()
    assert (assign_roles(samples, "cv", 0, split_seed=1) != assign_roles(samples, "cv", 0)).any()


def test_a_split_without_a_class_is_refused():
    samples = table(0)
    samples.loc[samples.split == "test", "peak_flux"] = 1e-9
    with pytest.raises(InputError, match="test split has no sample of class M"):
        check_classes(samples, assign_roles(samples, "official", 0), "m_vs_0")


@pytest.mark.parametrize(
    ("scenario", "negative", "positive"),
    [("c_vs_0", "0", "C"), ("m_vs_c", "C", "M"), ("m_vs_0", "0", "M"), ("c_plus", "0", "CM"), ("m_plus", "0C", "M")],
)
def test_batches_hold_the_scenario(scenario, negative, positive, pack):
    data = FlareData(Pack(pack), ("94", "211"), scenario)
    batches = list(data.test_dataloader())
    flux, target = (torch.cat([getattr(batch, name) for batch in batches]) for name in ("peak_flux", "target"))
    classes = np.select([flux < 1e-6, flux < 1e-5], ["0", "C"], "M")
    assert (set(classes[target == 0]), set(classes[target == 1])) == (set(negative), set(positive))
    np.testing.assert_array_equal(batches[0].images[:, 1], Pack(pack).channel("211").images(data.rows["test"][:16]))


def test_resident_pixels_give_the_same_batches(pack):
    batches, rows = FlareData(Pack(pack), ("94", "211"), "joint").batches, np.array([1, 5, 70])
    streamed = batches[rows]
    batches.keep_on(torch.device("cpu"))
    assert all(map(torch.equal, streamed, batches[rows]))


def test_batches_work_in_a_spawned_worker(pack):
    batches, rows = FlareData(Pack(pack), ("94",), "joint").batches, np.array([2, 3])
    context = multiprocessing.get_context("spawn")
    (batch,) = DataLoader(batches, None, sampler=[rows], num_workers=1, multiprocessing_context=context)
    assert torch.equal(batch.images, batches[rows].images)


@given(st.integers(2, 70))
def test_training_sees_each_row_once_and_never_a_batch_of_one(count):
    batches = list(RowSampler(np.arange(count), 16, seed=0))
    assert min(map(len, batches)) > 1
    assert len(set(np.concatenate(batches))) == sum(map(len, batches)) == count - (count % 16 == 1)


@given(st.integers(0, 999))
def test_an_m_flare_is_never_likelier_than_a_c_flare(seed):
    samples, rng = table(seed), np.random.default_rng(seed)
    fitted = calibrate_scenarios(
        samples.peak_flux, rng.normal(samples.peak_flux > 1e-5), {"c_plus": 0.4, "m_plus": 0.1}
    )
    both = decide(samples, rng.normal(0, 20, len(samples)), fitted).set_index(["scenario", "id"])
    assert (both.loc["m_plus", ["probability", "forecast"]] <= both.loc["c_plus", ["probability", "forecast"]]).all(
        axis=None
    )


def test_persistence_uses_only_closed_windows_of_the_same_region():
    end = pd.Timestamp("2012") + pd.to_timedelta([0, 23, 24, 48, 60], "h")
    samples = pd.DataFrame({"id": list("abcde"), "region": list("11112"), "end": end, "peak_flux": [1.0, 2, 3, 4, 5]})
    assert persistence(samples).to_dict() == {"c": 1, "d": 3}
