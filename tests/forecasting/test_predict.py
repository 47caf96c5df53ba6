import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from scipy.special import logit

from data_prep.pack import Pack
from flarebench import FlareModule, export, score
from flarebench.data.batches import days
from flarebench.forecasting import Forecaster
from flarebench.forecasting.explain import attribution
from flarebench.predict import main
from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import read_cohorts
from tests.helpers import inputs, read_csv, refused, run, trained


@pytest.fixture
def cnn(sweep):
    return next(sweep[0].glob("m_vs_0/94/resnet18/seed0-*"))


@pytest.fixture
def sample(tree, tmp_path):
    folder = next(tree.glob("test/90012/*_0"))
    return shutil.copytree(folder, tmp_path / "90012" / folder.name)


def predicted(model, source, tmp_path, *more):
    main([str(model), str(source), "--out", str(tmp_path / "f.csv"), *more])
    return read_csv(tmp_path / "f.csv")


def test_every_source_reproduces_the_runs_predictions(cnn, tree, pack, sample, tmp_path):
    stored = read_csv(cnn / "predictions.csv").set_index("id")
    alone = shutil.copy(cnn / "best.ckpt", tmp_path)
    archive = shutil.make_archive(tmp_path / "set", "zip", tree)
    for source, count in {pack: 72, tree: 72, archive: 72, tree / "test": 18, sample.parent: 1, sample: 1}.items():
        table = predicted(alone, source, tmp_path).set_index("id")
        both = table.index.intersection(stored.index)
        assert len(table) == count and len(both) and ("label" in table) == (count > 1)
        for column in ("score", "probability", "forecast"):
            np.testing.assert_allclose(table[column][both], stored[column][both], atol=1e-5)


def test_arrays_forecast_like_files(cnn, pack):
    model, channel = Forecaster.load(cnn), Pack(pack).channel("94")
    images = channel.images(slice(20)) * channel.usable[:20, :, None, None]
    times = Pack(pack).samples.end[:20]
    np.testing.assert_allclose(model.forecast(images, times=times).score, model.forecast(pack).score[:20], atol=1e-5)
    assert model.forecast(images[0], times="2024-05-09").frames.tolist() == [channel.usable[0].sum()]
    with pytest.raises(ValueError, match="times="):
        model.forecast(images)
    with pytest.raises(ValueError, match="uint8"):
        model.forecast(images / 255)


def test_an_ensemble_matches_the_report_and_feeds_score(forecaster_runs, tree, tmp_path, capsys):
    done = run("flarebench.predict", forecaster_runs, tree / "test", "--out", tmp_path / "f.csv")
    assert "event rate" in done.stderr and "not of class C" in done.stderr and "SYNTHETIC" in done.stderr
    table = read_csv(tmp_path / "f.csv")
    assert list(table)[:8] == ["id", "scenario", "score", "probability", "forecast", "frames", "status", "label"]
    chances = table.pivot(index="id", columns="scenario", values="probability")
    assert (chances.m_plus <= chances.c_plus).all()
    assert np.corrcoef(np.log(table.flux_estimate), np.log(table.peak_flux))[0, 1] > 0.7
    score.main([str(tmp_path / "f.csv"), "--json"])
    found = json.loads(capsys.readouterr().out)
    for analysis in analyse(read_cohorts(forecaster_runs)[0][0]):
        (ensemble,) = analysis.ensembles
        assert all(
            found[analysis.scenario][key] == pytest.approx(ensemble.estimates[key].value) for key in ("tss", "gini")
        )
        ours = table[table.scenario == analysis.scenario].dropna(subset="label")
        np.testing.assert_allclose(ours.probability, ensemble.entry.probabilities[0], atol=1e-5)


def test_a_missing_channel_degrades_gently(forecaster_runs, tree, tree_copy):
    model = Forecaster.load(forecaster_runs)
    whole, without = model.forecast(tree), model.forecast(tree_copy)
    assert "no magnetogram images" in str(without.attrs["notes"]) and without.frames.max() == 4
    assert np.corrcoef(whole.score, without.score)[0, 1] > 0.9


def test_partial_samples_say_what_they_lack_and_too_little_gets_no_forecast(pack, sample, tmp_path, capsys):
    model = trained(pack, tmp_path, "stats", channel="94+211+magnetogram").best
    assert predicted(model, sample, tmp_path).status.tolist() == ["ok"]
    for path in [*sample.glob("*__211.jpg"), min(sample.glob("*__94.jpg"))]:
        path.unlink()
    (row,) = predicted(model, sample, tmp_path).itertuples()
    assert (row.status, row.missing, row.frames) == ("partial", "94 at 720 min before; 211", 7)
    assert "1 samples are forecast from part" in capsys.readouterr().err
    unprepared = trained(pack, tmp_path, channel="94+211", epochs=1).best  # its recipe hides no channel
    assert predicted(unprepared, sample, tmp_path).status.tolist() == ["abstained: the model needs 2 of its 2 channels"]
    for path in sample.glob("*__94.jpg"):
        path.unlink()
    (row,) = predicted(model, sample, tmp_path).itertuples()
    assert row.status == "abstained: the model needs 2 of its 3 channels" and np.isnan(row.probability)


@pytest.mark.parametrize("split", ["official", "cv"])
def test_scoring_forecasts_for_a_whole_pack_gives_the_test_scores(split, pack, tmp_path, capsys):
    folder = trained(pack, tmp_path, "stats", scenario="m_vs_c", split=split)
    assert set(predicted(folder.best, pack, tmp_path).split) == {"training", "test"}
    capsys.readouterr()
    score.main([str(tmp_path / "f.csv"), "--json"])
    found, expected = json.loads(capsys.readouterr().out), folder.read_result()["test"]["m_vs_c"]
    assert all(found[key] == pytest.approx(expected[key]) for key in ("samples", "tss", "gini"))
    assert found["left_out"]["not_held_out"] > 30


@pytest.mark.parametrize("never_began", [True, False])
def test_an_unfinished_ensemble_is_refused(never_began, forecaster_runs, sample, tmp_path):
    copy = shutil.copytree(forecaster_runs, tmp_path / "runs")
    kept, *others = copy.glob("*/*/*/seed0-*")
    for folder in others:
        shutil.rmtree(folder) if never_began else (folder / "result.json").unlink()
    for root in (copy, kept.parent):
        message = refused(main, root, sample)
        assert "lacks 4 of its 5 runs" in message and all(folder.name in message for folder in others)
    assert len(predicted(kept, sample, tmp_path)) == 5


def test_users_files_are_never_replaced(cnn, sample, tmp_path):
    for command, arguments, name in ((main, [sample], "labels.csv"), (export.main, [], "mine.onnx")):
        (tmp_path / name).write_text("mine")
        assert "won't be overwritten" in refused(command, cnn, *arguments, "--out", tmp_path / name)
        assert (tmp_path / name).read_text() == "mine"


def test_each_id_gets_its_own_figure(sweep, sample, tmp_path):
    for name in ("a b", "a_b"):
        shutil.copytree(sample, tmp_path / "samples" / name)
    predicted(sweep[0] / "m_vs_0/94/stats", tmp_path / "samples", tmp_path, "--explain")
    assert sorted(path.name for path in (tmp_path / "f_explained").glob("*.png")) == ["a_b.png", "a_b_.png"]


def test_a_device_that_is_not_there_is_refused(cnn, sample):
    assert "GPU" in refused(main, cnn, sample, "--device", "cuda:99")
    assert "Give cpu" in refused(main, cnn, sample, "--device", "tpu")


def test_abstains_and_warns(cnn, sample, tmp_path):
    frames = sorted(sample.glob("*__94.jpg"))
    for path in frames:
        Image.effect_noise((256, 256), 3).point(lambda level: level + 110).save(path)
    (row,) = predicted(cnn, sample, tmp_path).itertuples()
    assert row.status in ("ok", "partial") and "brightness of 94" in row.warning
    for path in frames:
        Image.linear_gradient("L").point(lambda level: level // 128).save(path)
    (row,) = predicted(cnn, sample, tmp_path).itertuples()
    assert "blank" in row.status and row.frames == 0 and np.isnan([row.score, row.probability, row.forecast]).all()
    for path in frames:
        path.unlink()
    assert predicted(cnn, sample, tmp_path).status.tolist() == ["abstained: no frames"]


def test_an_event_rate_shifts_the_odds(cnn, forecaster_runs, sample, tmp_path):
    rare, even = (predicted(cnn, sample, tmp_path, "--event-rate", rate).iloc[0] for rate in ("0.01", "m_vs_0=0.5"))
    assert logit(rare.probability) - logit(even.probability) == pytest.approx(logit(0.01))
    assert "c_plus=" in refused(main, forecaster_runs, sample, "--event-rate", "0.1")
    assert "between 0 and 1" in refused(main, cnn, sample, "--event-rate", "5")


def test_several_groups_are_listed(sweep, cnn, sample, tmp_path):
    assert refused(main, sweep[0], sample).count("--group") == 4
    group = json.loads((cnn / "result.json").read_text())["group"]
    members = [Forecaster.load(path).forecast(sample).score[0] for path in cnn.parent.iterdir()]
    assert predicted(sweep[0], sample, tmp_path, "--group", group).score[0] == pytest.approx(np.mean(members))


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_bad_checkpoints(cnn, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, data = tmp_path / "bad.ckpt", (cnn / "best.ckpt").read_bytes()
    for damaged in (b"", data[:5000], data[: 10**6] + bytes(64) + data[10**6 + 64 :]):
        path.write_bytes(damaged)
        assert "damaged" in refused(main, path, sample)
    state = torch.load(cnn / "best.ckpt")
    remote = state["hyper_parameters"] | {"model": {"name": "hf-hub:someone/resnet18"}}
    for content, message in [
        ({"state_dict": {}}, "not a finished flarebench model"),
        (state | {"trap": Trap()}, "Python objects"),
        (state | {"flarebench": {"format_version": 99}}, "Upgrade"),
        (state | {"state_dict": {}}, "incomplete"),
        (state | {"hyper_parameters": remote}, "Unknown model"),
    ]:
        torch.save(content, path)
        assert message in refused(main, path, sample)
    assert not Path("sprung").exists()
    assert "overwritten" in refused(main, cnn, sample, "--out", cnn / "best.ckpt")


def test_a_pretrained_model_loads_without_downloading(cnn, tmp_path, monkeypatch):
    state = torch.load(cnn / "best.ckpt")
    state["hyper_parameters"]["model"]["pretrained"] = True
    torch.save(state, tmp_path / "best.ckpt")
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *_, **__: pytest.fail("downloads"))
    assert Forecaster.load(tmp_path / "best.ckpt").channels == ("94",)
    assert FlareModule.load_from_checkpoint(tmp_path / "best.ckpt").hparams.model["pretrained"]


def test_explain_finds_a_planted_signal(forecaster_runs, cnn, sample, tmp_path):
    images = torch.randint(38, 44, (2, 4, 256, 256), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    images[1] += 86
    images[0, :, 70:90, 160:180] = 230
    maps = attribution(Forecaster.load(forecaster_runs), inputs(images[None], torch.ones(1, 2, 4, dtype=torch.bool)))
    channel, y, x = np.unravel_index(maps.argmax(), maps.shape)
    assert channel == 0 and abs(y - 80) <= 24 and abs(x - 170) <= 24
    predicted(cnn, sample, tmp_path, "--explain")
    with Image.open(tmp_path / "f_explained" / f"90012_{sample.name}.png") as figure:
        assert figure.width > 1000


@pytest.mark.parametrize("kind", ["cnn", "stats", "ensemble"])
def test_onnx_forecasts_like_predict(kind, cnn, sweep, forecaster_runs, pack, tmp_path):
    path = {"cnn": cnn / "best.ckpt", "stats": sweep[0] / "m_vs_0/94/stats", "ensemble": forecaster_runs}[kind]
    export.main([str(path), "--out", str(tmp_path / "m.onnx")])
    model, session = Forecaster.load(path, precision="32"), onnxruntime.InferenceSession(tmp_path / "m.onnx")
    expected, channels = model.forecast(pack), [Pack(pack).channel(name) for name in model.channels]
    for rows in (slice(1), slice(23)):
        inputs = {"images": [c.images(rows) for c in channels], "usable": [c.usable[rows] for c in channels]}
        inputs = {key: np.stack(value, axis=1) for key, value in inputs.items()}
        _, probability, forecast = session.run(None, inputs | {"day": days(Pack(pack).samples.end)[rows]})
        for k, name in enumerate(json.loads(session.get_modelmeta().custom_metadata_map["scenarios"])):
            np.testing.assert_allclose(
                probability[:, k], expected[expected.scenario == name].probability[rows], atol=1e-3
            )
            assert forecast[:, k].tolist() == expected[expected.scenario == name].forecast[rows].tolist()


def test_a_missing_extra_gives_the_install_command(cnn, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert 'pip install -e ".[onnx]"' in refused(export.main, cnn)
