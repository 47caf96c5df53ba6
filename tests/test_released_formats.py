"""`fixtures/format1.zip` holds a synthetic pack, runs and forecasts as commit f089eb7 wrote them. Never remake it."""

import shutil

import numpy as np
import pytest

from data_prep.pack import Pack
from flarebench.forecasting import Forecaster
from flarebench.models.module import FlareModule
from flarebench.reporting.report import build_report
from tests.helpers import REPO, read_csv, results, run

NETWORK = "channel=94+magnetogram scenario=joint model.name=test_efficientnet recipe.image_size=32 precision=32"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format1")
    shutil.unpack_archive(REPO / "tests/fixtures/format1.zip", folder)
    return folder


def train(released, arguments):
    as_it_was = ["darkening=raw", "recipe.crop=256"]
    return run("flarebench.train", "data=pack", "wandb.mode=disabled", *as_it_was, *arguments.split(), cwd=released)


def test_the_pack_opens(released):
    pack = Pack(released / "pack")
    for name in pack.channels:
        pack.channel(name).verify_pixels()
    assert (len(pack.samples), len(pack.channels), pack.synthetic) == (21, 5, True)


@pytest.mark.parametrize("name", ["ensemble", "stats", "selected", "network"])
def test_models_forecast_as_they_did(name, released):
    stored = read_csv(released / f"{name}.csv")
    again = Forecaster.load(released / "runs" / name).forecast(released / "pack")
    answered = again.score.notna()
    assert answered.mean() > 0.8 and again.frames[answered].nunique() > 1, "samples that lack frames are compared too"
    assert again[["id", "scenario", "frames"]].values.tolist() == stored[["id", "scenario", "frames"]].values.tolist()
    for column in stored.columns.intersection(["score", "probability", "forecast"]):
        np.testing.assert_allclose(again[column][answered].astype(float), stored[column][answered], atol=1e-3)
    if "flux_estimate" in stored:
        np.testing.assert_allclose(again.flux_estimate[answered], stored.flux_estimate[answered], rtol=1e-3)


def test_lightning_opens_every_checkpoint(released):
    for folder, result in results(released / "runs").items():
        module = FlareModule.load_from_checkpoint(folder / "best.ckpt", weights_only=True)
        assert module.card.calibrations["m_vs_0"].threshold == result["test"]["m_vs_0"]["threshold"]


def test_runs_are_reported(released):
    assert [len(section.cohort.runs) for section in build_report(released / "runs").sections] == [7, 1]


@pytest.mark.parametrize(
    "arguments",
    [
        "out=runs/ensemble experiment=forecaster model=physical",
        "out=runs/stats channel=94 model=stats",
        f"out=runs/network {NETWORK} epochs=40",
    ],
)
def test_runs_count_as_done(arguments, released):
    assert " 0 to run" in train(released, arguments).stderr


def test_the_recipes_keep_their_hashes(released):
    listed = train(released, "dry_run=true recipe=paper,fast model=resnet50 channel=94").stdout
    assert "seed0-449c97fa8ba2" in listed and "seed0-a585369a9057" in listed


def test_a_stopped_run_goes_on_to_the_same_scores(released):
    (folder,) = released.glob("stopped/*/*/*/seed0-*")
    before = read_csv(folder / "history.csv")
    train(released, f"out=stopped {NETWORK} epochs=40")
    assert read_csv(folder / "history.csv").seconds[: len(before)].equals(before.seconds), "it started again"
    (whole,) = results(released / "runs/network")
    np.testing.assert_allclose(*(read_csv(f / "predictions.csv").score for f in (folder, whole)), atol=5e-3)
