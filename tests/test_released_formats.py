"""Each zip in `fixtures` holds a synthetic pack, runs and forecasts as a release wrote them. Never remake one."""

import shutil

import numpy as np
import pytest

from data_prep.pack import Pack
from flarebench.forecasting import Forecaster
from flarebench.models.module import FlareModule
from flarebench.reporting.report import build_report
from tests.fixtures.write_format1 import NETWORK
from tests.fixtures.write_format2 import RUNS
from tests.helpers import REPO, read_csv, results, run

UPGRADE_STEPS = {1: ["darkening=raw", "recipe.crop=256"], 2: []}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A folder for each format version."""
    folders = {version: tmp_path_factory.mktemp(f"format{version}") for version in UPGRADE_STEPS}
    for version, folder in folders.items():
        shutil.unpack_archive(REPO / f"tests/fixtures/format{version}.zip", folder)
    return folders


def train(released, version, arguments):
    arguments = ["data=pack", "wandb.mode=disabled", *UPGRADE_STEPS[version], *arguments.split()]
    return run("flarebench.train", *arguments, cwd=released[version])


@pytest.mark.parametrize("version", UPGRADE_STEPS)
def test_the_pack_opens(version, released):
    pack = Pack(released[version] / "pack")
    for name in pack.channels:
        pack.channel(name).verify_pixels()
    assert (len(pack.samples), len(pack.channels), pack.synthetic, pack.has_noaa) == (21, 5, True, version > 1)


@pytest.mark.parametrize(
    ("version", "name"),
    [*((1, name) for name in ("ensemble", "stats", "selected", "network")), *((2, name) for name in RUNS)],
)
def test_models_forecast_as_they_did(version, name, released):
    stored = read_csv(released[version] / f"{name}.csv")
    again = Forecaster.load(released[version] / "runs" / name, trust="examples").forecast(released[version] / "pack")
    answered = again.score.notna()
    assert answered.mean() > 0.8 and again.frames[answered].nunique() > 1, "samples that lack frames are compared too"
    assert again[["id", "scenario", "frames"]].values.tolist() == stored[["id", "scenario", "frames"]].values.tolist()
    for column in stored.columns.intersection(["score", "probability", "forecast"]):
        np.testing.assert_allclose(again[column][answered].astype(float), stored[column][answered], atol=1e-3)
    if "flux_estimate" in stored:
        np.testing.assert_allclose(again.flux_estimate[answered], stored.flux_estimate[answered], rtol=1e-3)


@pytest.mark.parametrize("version", UPGRADE_STEPS)
def test_lightning_opens_every_checkpoint(version, released):
    for folder, result in results(released[version] / "runs").items():
        module = FlareModule.load_from_checkpoint(folder / "best.ckpt", weights_only=True, trust=["examples"])
        assert all(module.card.calibrations[name].threshold == own["threshold"] for name, own in result["test"].items())


@pytest.mark.parametrize(("version", "counts"), [(1, [7, 1]), (2, [4])])
def test_runs_are_reported(version, counts, released):
    assert [len(section.cohort.runs) for section in build_report(released[version] / "runs").sections] == counts


@pytest.mark.parametrize(
    ("version", "arguments"),
    [
        (1, "out=runs/ensemble experiment=forecaster model=physical"),
        (1, "out=runs/stats channel=94 model=stats"),
        (1, f"out=runs/network {NETWORK} epochs=40"),
        (2, f"out=runs/ensemble {RUNS['ensemble']}"),
        (2, f"out=runs/core {RUNS['core']}"),
    ],
)
def test_runs_count_as_done(version, arguments, released):
    assert " 0 to run" in train(released, version, arguments).stderr


def test_the_recipes_keep_their_hashes(released):
    listed = train(released, 1, "dry_run=true recipe=paper,fast model=resnet50 channel=94").stdout
    assert "seed0-449c97fa8ba2" in listed and "seed0-a585369a9057" in listed


@pytest.mark.parametrize(
    ("version", "name", "arguments"), [(1, "network", f"{NETWORK} epochs=40"), (2, "core", RUNS["core"])]
)
def test_a_stopped_run_goes_on_to_the_same_scores(version, name, arguments, released):
    (folder,) = released[version].glob("stopped/*/*/*/seed0-*")
    before = read_csv(folder / "history.csv")
    train(released, version, f"out=stopped {arguments}")
    assert read_csv(folder / "history.csv").seconds[: len(before)].equals(before.seconds), "it started again"
    (whole,) = results(released[version] / "runs" / name)
    np.testing.assert_allclose(*(read_csv(f / "predictions.csv").score for f in (folder, whole)), atol=5e-3)
