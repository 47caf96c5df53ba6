import errno
import itertools
import shutil
from dataclasses import dataclass, replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image
from sklearn.metrics import roc_auc_score

from data_prep.__main__ import main as pack_command
from data_prep.plumbing.errors import InputError
from flarebench.models import checkpoint
from flarebench.models.module import FlareModule
from flarebench.models.settings import Model
from flarebench.runs import sources
from flarebench.runs.attempt import train
from flarebench.runs.spec import Spec, canonical
from flarebench.training import resume
from flarebench.training.resume import Resume
from flarebench.verification.skill import best_tss
from tests.helpers import plan, read_csv, recipe, results, run, trained


def weights(folder):
    return checkpoint.read(folder.best)["state_dict"]


def same_weights(first, second):
    return all(map(torch.equal, weights(first).values(), weights(second).values()))


def test_run_folders_agree_with_themselves(sweep):
    out, _, done = sweep
    found = results(out)
    assert len(found) == 8 and len({result["group"] for result in found.values()}) == 4
    assert "SYNTHETIC" in done.stdout and len(done.stderr.splitlines()) < 20
    for folder, result in found.items():
        assert folder.parent == out / "m_vs_0" / result["channel"] / result["model"]
        assert not (folder / "last.ckpt").exists() and result["synthetic"]
        assert yaml.safe_load((folder / "config.yaml").read_text())["used"]["versions"]["torch"]
        assert len(read_csv(folder / "history.csv")) == result["epochs"]
        rows = read_csv(folder / "predictions.csv")
        assert rows.groupby("region").split.nunique().max() == 1
        for split, part in rows.groupby("split"):
            scores = result[split]["m_vs_0"]
            assert (part.forecast == (part.score >= scores["threshold"])).all()
            assert scores["gini"] == pytest.approx(2 * roc_auc_score(part.label, part.score) - 1)
            assert scores["tss"] == pytest.approx(part.groupby("label").forecast.mean().diff().iloc[1])
    assert min(r["test"]["m_vs_0"]["gini"] for r in found.values() if r["model"] == "stats") > 0.8


def test_lightning_loads_best_ckpt_alone(sweep, tmp_path):
    folder = next(sweep[0].glob("m_vs_0/94/resnet18/seed0-*"))
    module = FlareModule.load_from_checkpoint(shutil.copy(folder / "best.ckpt", tmp_path), weights_only=True)
    assert module.card.calibrations["m_vs_0"].threshold == results(folder)[folder]["test"]["m_vs_0"]["threshold"]
    assert module.network.preprocess.std.item() > 1


@pytest.mark.parametrize(("model", "scenario"), [("resnet18", "m_vs_0"), ("physical", "joint")])
def test_strict_runs_depend_on_nothing_in_the_test_split(model, scenario, pack, tree_copy, tmp_path):
    meta = tree_copy / "test" / "meta_data.csv"
    table = read_csv(meta)
    table.assign(peak_flux=np.roll(table.peak_flux, 3))[1:].to_csv(meta, index=False)
    for path in (tree_copy / "test").rglob("*.jpg"):
        Image.effect_noise((256, 256), 90).save(path)
    pack_command([str(tree_copy), "--out", str(tmp_path / "other")])
    first, second = (trained(data, tmp_path, model, scenario=scenario) for data in (pack, tmp_path / "other"))
    assert first != second and same_weights(first, second)
    assert checkpoint.read(first.best)["flarebench"] == checkpoint.read(second.best)["flarebench"]
    assert first.read_result()["validation"] == second.read_result()["validation"]
    assert first.read_result()["test"] != second.read_result()["test"]


def test_test_selected_picks_epoch_and_threshold_on_test_and_says_so(pack, tmp_path):
    folder = trained(pack, tmp_path, protocol="test_selected", scenario="m_vs_c", recipe=recipe(keep="last"), epochs=3)
    rows, history, result = (
        folder.read_predictions().query("split == 'test'"),
        read_csv(folder.history),
        folder.read_result(),
    )
    assert result["test"]["m_vs_c"]["tss"] == pytest.approx(best_tss(rows.label, rows.score)[0])
    assert result["test"]["m_vs_c"]["tss"] == pytest.approx(history.val_tss.max())
    samples = read_csv(folder.samples)
    assert ((samples.role == "train") == (samples.split == "training")).all() and result["validation"] == {}
    assert result["best_epoch"] == history.val_tss.idxmax()
    assert set(rows.protocol) == {"test_selected"} and set(history.monitored) == {"test"}


@pytest.mark.parametrize("stop_after", [1, 3])
def test_resume_is_exact_after_a_full_disk(stop_after, pack, tmp_path, monkeypatch):
    """GoogLeNet has dropout, and the recipe flips and hides frames, so every random stream matters."""
    settings = {"model": "googlenet", "epochs": 3, "recipe": recipe(frame_dropout=0.2)}
    job, writes, save = replace(plan(pack, tmp_path / "resumed", **settings), save_every=0), [], torch.save

    def save_until_full(state, file):
        writes.append(state["epoch"])
        if len(writes) == stop_after + 1:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(state, file)

    monkeypatch.setattr(torch, "save", save_until_full)
    with pytest.raises(OSError, match="No space"):
        train(job, threads=1)
    assert "No space" in job.folder.error.read_text() and job.folder.last.exists()
    train(job, threads=2)  # it has to go on with the threads that it began with
    assert len(writes) == 5, "an epoch was trained twice"
    monkeypatch.undo()
    whole = trained(pack, tmp_path / "whole", **settings)
    assert job.folder.predictions.read_bytes() == whole.predictions.read_bytes() and same_weights(job.folder, whole)
    pd.testing.assert_frame_equal(*(read_csv(f.history).drop(columns="seconds") for f in (job.folder, whole)))
    assert {path.name for path in job.folder.path.iterdir()} == {path.name for path in whole.path.iterdir()}


def test_quick_epochs_are_saved_by_the_clock(pack, tmp_path, monkeypatch):
    clock, saved, save = itertools.count(step=25), [], torch.save
    monkeypatch.setattr(resume, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(torch, "save", lambda state, file: saved.append(state["epoch"]) or save(state, file))
    trained(pack, tmp_path, "test_resnet", epochs=7)
    assert saved == [2, 5, 7]  # the last is best.ckpt


def test_a_damaged_resume_state_restarts_the_run(pack, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "4")  # which Lightning would otherwise take for a distributed job
    job = plan(pack, tmp_path, epochs=1)
    job.folder.path.mkdir(parents=True)
    job.folder.last.write_bytes(b"cut short")
    assert Resume(job.folder.last, 60).checkpoint() is None
    train(job, threads=1)
    assert job.folder.finished


def test_a_non_finite_loss_fails_the_run(pack, tmp_path):
    job = plan(pack, tmp_path, recipe=recipe(lr=1e30))
    with pytest.raises(FloatingPointError, match="Non-finite"):
        train(job, threads=1)
    assert not job.folder.finished


def test_hashes_are_canonical_and_stable():
    spec, data = Spec("211+094", "m_vs_0", Model("resnet18"), recipe(), 2, darkening="raw"), {"table": "a"}
    assert spec.hashes(data) == ("19aacfb82b3e", "19aacfb82b3e"), "released runs would train again"
    assert replace(spec, channel="94+211", precision="auto").hashes(data) == spec.hashes(data)
    for change in ({"seed": 1}, {"fold": 1}):
        other = replace(spec, **change).hashes(data)
        assert other[0] != spec.hashes(data)[0] and other[1] == spec.hashes(data)[1]
    changes = [{"epochs": 3}, {"recipe": recipe(lr=1e-4)}, {"split": "cv"}, {"split_seed": 1}, {"precision": "32"}]
    changes += [{"darkening": "corrected"}, {"loss": {"_target_": "a.B"}}, {"trainer": {"max_steps": 1}}]
    groups = {replace(spec, **change).hashes(data)[1] for change in [{}, *changes]} | {spec.hashes({"table": "b"})[1]}
    assert len(groups) == len(changes) + 2

    @dataclass
    class LaterModel(Model):
        new_option: int = 3

    assert canonical(LaterModel("x")) == canonical(Model("x")) != canonical(LaterModel("x", new_option=4))


def test_fine_tuning_starts_from_the_weights_and_refuses_leaks(pack, tmp_path):
    parent = trained(pack, tmp_path, scenario="m_vs_c", epochs=1)
    child = trained(pack, tmp_path, init_from=parent.best, channel="211+magnetogram", recipe=recipe(lr=1e-9), epochs=1)
    key = "network.net.backbone.layer2.0.conv1.weight"
    torch.testing.assert_close(weights(child)[key], weights(parent)[key])
    inherited = set(checkpoint.load(parent.best)[1].trained_on) - set(
        read_csv(child.samples).query("peak_flux > 1e-5").region
    )
    assert inherited and inherited <= set(checkpoint.load(child.best)[1].trained_on)
    for changes in ({"fold": 1}, {"split": "cv"}):
        with pytest.raises(InputError, match="trained on this run's validation or test regions"):
            plan(pack, tmp_path, init_from=child.best, **changes)
    with pytest.raises(InputError, match=r"model\.name=resnet18"):
        plan(pack, tmp_path, "resnet50", init_from=child.best)
    peeked = trained(pack, tmp_path, protocol="test_selected", epochs=1)
    with pytest.raises(InputError, match=r"would leak.*protocol=test_selected"):
        plan(pack, tmp_path, init_from=peeked.best)
    card = checkpoint.load(peeked.best)[1]
    assert "selected on this run's test regions" in card.leak(read_csv(peeked.samples), "strict")


@pytest.mark.parametrize("split", ["official", "cv"])
def test_fine_tuning_on_a_pack_that_has_grown(split, pack, tree_copy, tmp_path):
    meta = tree_copy / "training" / "meta_data.csv"
    read_csv(meta)[6:].to_csv(meta, index=False)
    pack_command([str(tree_copy), "--out", str(tmp_path / "smaller")])
    parent = trained(tmp_path / "smaller", tmp_path, scenario="joint", split=split, epochs=1)
    child = trained(pack, tmp_path, init_from=parent.best, scenario="joint", split=split, epochs=1)
    before, after = (read_csv(folder.samples).set_index("id").role for folder in (parent, child))
    assert after[before.index].equals(before) and len(after) == len(before) + 6
    assert plan(pack, tmp_path, init_from=parent.best, scenario="joint", split=split).keep_roles, "the deal moved"


def test_a_network_learns_under_the_default_recipe(pack, tmp_path):
    arguments = ["channel=94", "scenario=joint", "recipe.image_size=64", "wandb.mode=disabled"]
    run("flarebench.train", f"data={pack}", f"out={tmp_path}", *arguments, "epochs=10")
    ((folder, result),) = results(tmp_path).items()
    loss = read_csv(folder / "history.csv").loss
    assert loss.iloc[-1] < loss.iloc[0] / 2 and result["test"]["m_vs_0"]["gini"] > 0.9


def test_precision_stays_as_it_began(pack, tmp_path, monkeypatch):
    job = replace(plan(pack, tmp_path, epochs=1), save_every=0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("flarebench.training.hardware.choose_precision", lambda *_: "32")
        patch.setattr("flarebench.runs.fit._predict", Mock(side_effect=KeyboardInterrupt))
        train(job, threads=1)
    monkeypatch.setattr("flarebench.training.hardware.choose_precision", lambda *_: "bf16")
    train(job, threads=1)
    assert yaml.safe_load(job.folder.config.read_text())["used"]["precision"] == "32"


def test_the_training_code_is_pinned():
    advice = "Run `make pin`, and raise TRAINING_VERSIONS if the same settings now train to another result."
    assert sources.code_fingerprints([]) == {}, advice


def test_real_images_train_and_the_forecaster_has_skill(real_tree, tmp_path):
    run("data_prep", real_tree, "--channels", "94,131,304,1700,magnetogram", cwd=tmp_path)
    run("flarebench.train", "experiment=forecaster", "fold=0", "split=cv", "wandb.mode=disabled", cwd=tmp_path)
    (result,) = results(tmp_path).values()
    assert not result["synthetic"] and result["validation"]["m_vs_0"]["gini"] > 0.6
