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
from flarebench.data.batches import Batches
from flarebench.data.datamodule import FlareDataModule
from flarebench.data.scenarios import parse_scenario
from flarebench.data.splits import SPLITS, assign_roles, check_classes
from flarebench.reporting.baselines import persistence
from flarebench.verification.decisions import calibrate_scenarios, decide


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
        check_classes(samples, assign_roles(samples, "official", 0), "m_vs_0", ("validation", "test"))


@pytest.mark.parametrize(
    ("scenario", "negative", "positive"),
    [("c_vs_0", "0", "C"), ("m_vs_c", "C", "M"), ("m_vs_0", "0", "M"), ("c_plus", "0", "CM"), ("m_plus", "0C", "M")],
)
def test_batches_hold_the_scenario(scenario, negative, positive, pack):
    data = FlareDataModule(pack, ("94", "211"), scenario)
    batches = list(data.test_dataloader())
    flux, target = (torch.cat([getattr(batch, name) for batch in batches]) for name in ("peak_flux", "target"))
    classes = np.select([flux < 1e-6, flux < 1e-5], ["0", "C"], "M")
    assert (set(classes[target == 0]), set(classes[target == 1])) == (set(negative), set(positive))
    np.testing.assert_array_equal(batches[0].images[:, 1], Pack(pack).channel("211").images(data.rows["test"][:16]))


def test_resident_pixels_give_the_same_batches(pack):
    dataset, positions = FlareDataModule(pack, "94+211", "joint").dataset("train"), np.array([1, 5, 30])
    streamed = dataset[positions]
    dataset.keep_on(torch.device("cpu"))
    assert all(map(torch.equal, streamed[:-1], dataset[positions][:-1]))


def test_an_ordinary_loader_in_a_spawned_worker_gives_our_batches(pack):
    data, context = FlareDataModule(pack, [94], "joint"), multiprocessing.get_context("spawn")
    theirs = next(iter(DataLoader(data.dataset("test"), 16, num_workers=1, multiprocessing_context=context)))
    ours = next(iter(data.test_dataloader()))
    assert all(map(torch.equal, ours[:-1], theirs[:-1])) and all(field.dtype != torch.float64 for field in ours[:-1])
    assert list(theirs.id) == ours.id == data.samples.id[ours.row.numpy()].tolist()


@given(st.integers(0, 999), st.sampled_from(["official", "cv", "chronological"]), st.integers(0, 4))
def test_test_selected_trains_on_all_that_strict_trains_and_validates_on(seed, split, fold):
    strict, selected = (assign_roles(table(seed), split, fold, 0, protocol) for protocol in ("strict", "test_selected"))
    assert (selected == np.where(strict == "validation", "train", strict)).all()


@given(st.integers(0, 999), st.sampled_from(["official", "cv", "all"]))
def test_kept_roles_survive_a_grown_pack(seed, split):
    samples = table(seed)
    before = samples[samples.region.astype(int) < 70]
    earlier = assign_roles(before, split, 1)
    roles = assign_roles(samples, split, 1, keep_roles=dict(zip(before.region, earlier, strict=True)))
    assert (roles[before.index] == earlier).all() and "unused" not in roles


@pytest.mark.parametrize(
    ("name", "labels"),
    [("x_plus", "0000001"), ("m5_plus", "0000011"), ("c2.5_plus", "0011111"), ("m5_vs_below_c2.5", "00---11")],
)
def test_scenarios_are_flux_bounds(name, labels):
    scenario, flux = parse_scenario(name), [1e-9, 2.49e-6, 2.5e-6, 1e-5, 4.99e-5, 5e-5, 1e-4]
    assert "".join(np.where(scenario.includes(flux), scenario.labels(flux).astype(str), "-")) == labels


@given(st.integers(2, 70))
def test_training_sees_each_row_once_and_never_a_batch_of_one(count):
    batches = list(Batches(count, 16, seed=0))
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
