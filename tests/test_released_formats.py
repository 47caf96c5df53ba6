"""`fixtures/format1.zip` holds a synthetic pack and three runs as format 1 wrote them. Never regenerate it."""

import shutil

import numpy as np
import pytest

from data_prep.pack import Pack
from flarebench.forecasting import Forecaster
from flarebench.models.module import FlareModule
from flarebench.reporting.report import build_report
from tests.helpers import REPO, read_csv, results, run


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format1")
    shutil.unpack_archive(REPO / "tests/fixtures/format1.zip", folder)
    return folder


def test_the_pack_opens(released):
    pack = Pack(released / "pack")
    pack.channel("94").verify_pixels()
    assert len(pack.samples) == 8 and pack.synthetic


def test_checkpoints_forecast_as_they_did(released):
    assert len(results(released)) == 3
    for folder in results(released):
        stored = read_csv(folder / "predictions.csv").set_index("id")
        again = Forecaster.load(folder / "best.ckpt").forecast(released / "pack").set_index("id").loc[stored.index]
        np.testing.assert_allclose(again[["score", "probability"]], stored[["score", "probability"]], atol=1e-3)
        assert FlareModule.load_from_checkpoint(folder / "best.ckpt", weights_only=True).card.scenario == "m_vs_0"


def test_runs_are_reported_and_count_as_done(released):
    assert len(build_report(released / "runs").sections[0].tables["runs"].data) == 3
    arguments = ["data=pack", "out=runs", "channel=94", "model=stats,physical"]
    assert "2 done, 0 to run" in run("flarebench.train", *arguments, cwd=released).stderr
