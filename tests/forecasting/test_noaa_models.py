"""Models that use NOAA's reports, alone and beside images."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
from sklearn.linear_model import Ridge

from data_prep.noaa import FEATURES
from data_prep.pack import Pack
from flarebench import FlareDataModule, Forecaster, export, predict
from tests.helpers import read_csv, refused, results, run, trained

MODELS = [("noaa", "resnet18"), ("94+noaa", "physical"), ("94+noaa", "test_resnet"), ("94+211+noaa", "blend")]


@pytest.fixture(scope="module", params=MODELS, ids=" ".join)
def folder(request, noaa_pack, tmp_path_factory):
    channel, model = request.param
    return trained(noaa_pack, tmp_path_factory.mktemp("runs"), model, channel=channel, scenario="joint", precision="32")


def test_reports_alone_need_no_images_and_match_scikit_learn(tree, reports, tmp_path):
    shutil.copytree(tree, tmp_path / "labels", ignore=shutil.ignore_patterns("9*"))
    run("data_prep", "labels", "--channels", "noaa", "--noaa", reports, cwd=tmp_path)
    run("flarebench.train", "channel=noaa", "scenario=joint", "wandb.mode=disabled", cwd=tmp_path)
    (folder,) = results(tmp_path)
    samples = read_csv(folder / "samples.csv").set_index("id")
    features, train = samples[list(FEATURES)], samples.role == "train"
    z = ((features - features[train].mean()) / features[train].std(ddof=0).clip(1e-2)).clip(-4, 4).fillna(0)
    theirs = Ridge(alpha=5 * len(FEATURES)).fit(z[train], np.log10(samples.peak_flux[train] / 1e-6).clip(-1))
    stored = read_csv(folder / "predictions.csv")
    np.testing.assert_allclose(stored.score, theirs.predict(z.loc[stored.id]), atol=0.02)
    run("flarebench.predict", folder, "labels/test", "--noaa", reports, cwd=tmp_path)
    assert read_csv(tmp_path / "forecasts.csv").score.notna().all()


def test_a_pack_and_a_tree_with_reports_give_the_runs_scores(folder, noaa_pack, tree, reports):
    model, stored = Forecaster.load(folder.best), folder.read_predictions().drop_duplicates("id")
    for table in (model.forecast(noaa_pack), model.forecast(tree, reports)):
        np.testing.assert_allclose(
            table.drop_duplicates("id").set_index("id").score[stored.id], stored.score, atol=1e-4
        )
    assert "--noaa" in refused(predict.main, folder.best, tree)


def test_the_reports_make_up_for_images_but_an_unlisted_region_is_not_quiet(folder, tree, reports, tmp_path):
    sample = min(tree.glob("test/90012/*"))
    for region in ("90012", "97777"):
        shutil.copytree(sample, tmp_path / region / sample.name, ignore=shutil.ignore_patterns("*__94*", "*__211*"))
    listed, unlisted = Forecaster.load(folder.best).forecast(tmp_path, reports).drop_duplicates("id").itertuples()
    assert listed.probability > 0 and listed.frames == 0
    assert unlisted.status.startswith("abstained: NOAA doesn't list") and "part of noaa" in unlisted.missing


def test_onnx_takes_the_day_and_the_reports(folder, noaa_pack, tmp_path):
    export.main([str(folder.best), "--out", str(tmp_path / "m.onnx")])
    session, model = onnxruntime.InferenceSession(tmp_path / "m.onnx"), Forecaster.load(folder.best)
    assert json.loads(session.get_modelmeta().custom_metadata_map["noaa"]) == list(FEATURES)
    batch = next(iter(FlareDataModule(noaa_pack, model.channels, "joint").test_dataloader()))
    assert batch.day[0] == (Pack(noaa_pack).samples.end[int(batch.row[0])] - np.datetime64(0, "D")).days
    score, *_ = session.run(None, {each.name: getattr(batch, each.name).numpy() for each in session.get_inputs()})
    stored = folder.read_predictions().drop_duplicates("id").set_index("id").score
    np.testing.assert_allclose(score, stored[batch.id], atol=1e-3)
