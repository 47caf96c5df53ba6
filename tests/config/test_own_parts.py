"""A researcher's own network, loss and callbacks, through the real commands."""

import shutil
import textwrap

import numpy as np
import pandas as pd
import pytest
import torch

from data_prep.plumbing.errors import InputError
from flarebench import FlareDataModule, FlareModule, export, predict
from flarebench.reporting.report import build_report
from tests.helpers import REPO, SMALL, read_csv, refused, results, run, trained, unwrapped, wandb_records, wandb_values

GRU = ["channel=94", "+model._target_=examples.frame_gru.FrameGRU", "+loss._target_=examples.frame_gru.Focal", *SMALL]
CALLBACKS = "pytorch_lightning.callbacks"


@pytest.fixture(scope="module")
def own(pack, tmp_path_factory):
    out = tmp_path_factory.mktemp("own")
    arguments = [
        "+model.hidden=8,16",
        "+trainer.gradient_clip_val=1",
        "+optimizer={_target_:torch.optim.SGD,lr:0.05,momentum:0.9}",
        "+scheduler={_target_:torch.optim.lr_scheduler.StepLR,step_size:1,gamma:0.5}",
        "+augment={_target_:tests.parts.Noise,scale:0.1}",
        "+callbacks.mine._target_=tests.parts.LogsItsOwn",
        f"+callbacks.rate._target_={CALLBACKS}.LearningRateMonitor",
        f"+logger={{_target_:pytorch_lightning.loggers.CSVLogger,save_dir:{out / 'csv'}}}",
    ]
    run("flarebench.train", f"data={pack}", f"out={out}", *GRU, *arguments)
    return out


def test_whatever_is_logged_reaches_the_history_and_wandb(own):
    assert len(results(own)) == len(list(own.glob("csv/*/*/metrics.csv"))) == 2
    folder = min(results(own))
    history = read_csv(folder / "history.csv")
    assert history["lr-SGD"].tolist() == pytest.approx([0.05, 0.025]) and history.twice_the_epoch.tolist() == [0, 2]
    assert history[["loss", "val_loss", "train_tss", "train_gini", "batch_brightness"]].notna().all(axis=None)
    logged = [wandb_values(record.item) for record in wandb_records(folder)["history"]]
    assert [row["twice_the_epoch"] for row in logged if "epoch" in row] == [0, 2]


def test_the_report_tells_swept_arguments_apart(own):
    assert sorted(build_report(own).sections[0].cohort.models) == ["FrameGRU hidden=16", "FrameGRU hidden=8"]


def test_forecasts_explanations_and_onnx_need_trust(own, tree, tmp_path):
    folder, sample = min(results(own)), min(tree.glob("test/90012/*"))
    assert "--trust examples.frame_gru" in refused(predict.main, folder, sample)
    assert "--trust" in refused(export.main, folder, "--trust", "example")
    predict.main([str(folder), str(sample), "--out", str(tmp_path / "f.csv"), "--trust", "examples", "--explain"])
    (row,) = read_csv(tmp_path / "f.csv").itertuples()
    assert row.score == pytest.approx(read_csv(folder / "predictions.csv").set_index("id").score[row.id], abs=0.02)
    export.main([str(folder), "--out", str(tmp_path / "m.onnx"), "--trust", "examples"])
    assert (tmp_path / "m.onnx").exists() and len(list(tmp_path.glob("f_explained/*.png"))) == 1


@pytest.mark.parametrize(
    "model",
    [
        {"_target_": "trap.Net"},
        {"_target_": "examples.frame_gru.torch.load"},
        {"_target_": "examples.frame_gru.FrameGRU", "hidden": [{"_target_": "trap.Net"}]},
        {"name": "resnet18", "act_layer": {"_target_": "trap.Net"}},
    ],
)
def test_a_checkpoint_imports_nothing_untrusted(model, own, tree, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemError('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    state = torch.load(min(results(own)) / "best.ckpt")
    state["hyper_parameters"] |= {"model": model, "trust": ["trap", "torch"]}
    torch.save(state, tmp_path / "bad.ckpt")
    assert "would run" in refused(predict.main, tmp_path / "bad.ckpt", tree, "--trust", "examples")
    with pytest.raises(InputError, match="would run"):
        FlareModule.load_from_checkpoint(tmp_path / "bad.ckpt", trust=["examples"])


def test_old_weights_never_run_through_a_changed_network(pack, tree, tmp_path):
    code, sample = (REPO / "examples/frame_gru.py").read_text(), min(tree.glob("test/90012/*"))
    (tmp_path / "mine.py").write_text(code)
    arguments = [f"data={pack}", "channel=94", "+model._target_=mine.FrameGRU", "recipe.lr=0.01,0.02", *SMALL]
    run("flarebench.train", *arguments, "wandb.mode=disabled", cwd=tmp_path)
    assert "recipe.lr=0.02 (1 run, synthetic" in refused(predict.main, tmp_path / "multirun", sample)
    forecast = "flarebench.predict", min(results(tmp_path)), sample, "--trust", "mine"
    (tmp_path / "mine.py").write_text(code.replace("gamma: float = 2.0", "gamma: float = 1"))
    run(*forecast, cwd=tmp_path)
    (tmp_path / "mine.py").write_text(code.replace("nn.ReLU", "nn.GELU"))
    assert "no longer computes" in run(*forecast, cwd=tmp_path, ok=False).stderr


def test_the_focal_loss_refuses_fluxes(pack, tmp_path):
    arguments = [f"data={pack}", f"out={tmp_path}", *GRU, "scenario=joint", "wandb.mode=disabled"]
    assert "Focal needs targets" in run("flarebench.train", *arguments, ok=False).stderr


def test_a_network_that_cant_be_exported_gets_a_short_error(pack, tmp_path):
    folder = trained(pack, tmp_path, target="tests.parts.Branches", epochs=1)
    done = run("flarebench.export", folder.path, "--trust", "tests", "--out", tmp_path / "m.onnx", ok=False)
    assert "can't export" in done.stderr and len(done.stderr.splitlines()) < 5


def test_a_state_that_could_not_resume_fails_at_the_first_save(pack, tmp_path):
    arguments = [f"data={pack}", f"out={tmp_path}", *GRU, "save_every=0", "wandb.mode=disabled"]
    done = run(
        "flarebench.train", *arguments, "+callbacks.a={_target_:tests.parts.KeepsState,as_object:true}", ok=False
    )
    assert "fractions.Fraction" in done.stderr


def test_the_best_epoch_keeps_the_averaged_weights_that_were_validated(pack, tmp_path):
    average = {"ema": {"_target_": f"{CALLBACKS}.EMAWeightAveraging", "decay": 0.9}}
    folder = trained(pack, tmp_path, "core", scenario="m_vs_c", epochs=3, callbacks=average, precision="32")
    rows = read_csv(folder.predictions).query("split == 'validation'")
    module = FlareModule.load_from_checkpoint(folder.best)
    module.loss.prepare(FlareDataModule(pack, "94", "m_vs_c").dataset("train").column("target"))
    loss = module.loss(torch.tensor(rows.score.to_numpy()), torch.tensor(rows.label.to_numpy(float)))
    assert loss.item() == pytest.approx(read_csv(folder.history).val_loss[folder.read_result()["best_epoch"]], rel=1e-4)


def test_a_timm_networks_arguments_reach_it(pack, tmp_path):
    arguments = [f"data={pack}", "channel=94", "model.name=test_resnet", "model.drop_rate=0,0.5", "wandb.mode=disabled"]
    run("flarebench.train", *arguments, *SMALL, cwd=tmp_path)
    modules = [FlareModule.load_from_checkpoint(folder / "best.ckpt") for folder in results(tmp_path)]
    assert sorted(module.network.net.backbone.drop_rate for module in modules) == [0, 0.5]


def test_resuming_is_exact_with_early_stopping_and_a_plateau_schedule(pack, tmp_path):
    arguments = [
        f"data={pack}",
        *GRU,
        "epochs=30",
        "save_every=0",
        "wandb.mode=disabled",
        "+augment={_target_:tests.parts.Noise,scale:0.5}",
        "+scheduler={_target_:torch.optim.lr_scheduler.ReduceLROnPlateau,patience:0,threshold:0.9,factor:0.5}",
        f"+callbacks.stop={{_target_:{CALLBACKS}.EarlyStopping,monitor:val_loss,patience:4,min_delta:9}}",
        f"+callbacks.rate._target_={CALLBACKS}.LearningRateMonitor",
        "+callbacks.die._target_=tests.parts.DiesOnce",
        "+callbacks.state._target_=tests.parts.KeepsState",
    ]
    run("flarebench.train", *arguments, f"out={tmp_path / 'whole'}")
    for when in ("2", "end", ""):
        run("flarebench.train", *arguments, f"out={tmp_path / 'resumed'}", env={"FLAREBENCH_DIE": when}, ok=not when)
    resumed, whole = results(tmp_path)
    histories = [read_csv(folder / "history.csv").drop(columns="seconds") for folder in (resumed, whole)]
    pd.testing.assert_frame_equal(*histories)
    assert histories[0]["lr-AdamW"].tolist() == pytest.approx(3e-4 * np.array([1, 1, 0.5, 0.25, 0.125]))
    assert (resumed / "predictions.csv").read_bytes() == (whole / "predictions.csv").read_bytes()


def test_editing_code_gives_a_new_run_and_editing_comments_does_not(pack, tmp_path):
    for package in ("flarebench", "conf", "data_prep"):
        shutil.copytree(REPO / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/loss.py").write_text(
        textwrap.dedent("""
            from .weights import WEIGHT
            def make():
                return lambda scores, target: WEIGHT * (scores - target).square().mean()
        """)
    )
    (tmp_path / "mine/weights.py").write_text("from constants import WEIGHT")
    (tmp_path / "constants.py").write_text("WEIGHT = 1")

    def folder_after(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        arguments = [f"data={pack}", "+loss._target_=mine.loss.make", "dry_run=true"]
        return run("flarebench.train", *arguments, cwd=tmp_path).stdout.splitlines()[1].split()[-1]

    first = folder_after("constants.py", "1", "1  # for now")
    assert folder_after("constants.py", "for now", "for good") == first
    second = folder_after("constants.py", "1", "2")
    assert len({first, second, folder_after("flarebench/models/losses.py", "beta=0.5", "beta=1.0")}) == 3


def test_optuna_maximises_the_validation_gini_and_resumes(pack, tmp_path):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "recipe.lr=tag(log,interval(1e-4,1e-1))"]
    arguments = ["flarebench.train", f"data={pack}", *GRU, "scenario=m_vs_c", "model.hidden=choice(4,8)", *search]
    assert "to run" in run(*arguments, "dry_run=true", cwd=tmp_path).stdout and not list(tmp_path.iterdir())
    assert "test split" in run(*arguments, "protocol=test_selected", cwd=tmp_path, ok=False).stderr
    assert "fold=0" in run(*arguments, "experiment=forecaster", cwd=tmp_path, ok=False).stderr
    first = run(*arguments, "wandb.mode=disabled", cwd=tmp_path)
    best = max(result["validation"]["m_vs_c"]["gini"] for result in results(tmp_path).values())
    (found,) = tmp_path.glob("multirun/search-*/optimization_results.yaml")
    assert f"best_value: {best}" in found.read_text() and "test" not in first.stdout
    again = run(*arguments, "wandb.mode=disabled", cwd=tmp_path)
    assert again.stdout == first.stdout and again.stderr.count(" 0 to run") == 2 and len(results(tmp_path)) == 3


def test_a_final_model_trains_on_every_sample_and_answers_its_own_scenario(pack, tree, tmp_path):
    arguments = [f"data={pack}", "channel=94", "model=stats", "scenario=m2_vs_below_c", "split=all"]
    run("flarebench.train", *arguments, cwd=tmp_path)
    roles = [read_csv(folder / "samples.csv").role for folder in results(tmp_path)]
    assert (sum(role == "train" for role in roles) == 4).all()
    done = run("flarebench.predict", "multirun", tree, cwd=tmp_path)
    assert "not of a flux from 1e-06 to 2e-05" in unwrapped(done.stderr)
    assert "no test scores" in run("flarebench.report", cwd=tmp_path, ok=False).stderr
