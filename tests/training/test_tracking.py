from types import SimpleNamespace
from unittest.mock import Mock

import pandas as pd
import pytest
import wandb

from flarebench.training.tracking import Tracking, WandbRun
from tests.helpers import SMALL, read_csv, results, run, trained, wandb_records, wandb_values


def test_each_job_is_one_offline_run_that_mirrors_its_files(sweep):
    ids, groups = set(), set()
    for folder, result in results(sweep[0]).items():
        records = wandb_records(folder)
        start = records["run"][0]
        ids.add(start.run_id)
        groups.add(start.run_group)
        assert start.display_name == f"m_vs_0 {result['channel']} {result['model']} (synthetic) seed{result['seed']}"
        config = wandb_values(start.config.update)
        assert all(config[key] == result[key] for key in ("channel", "model", "scenario", "seed", "protocol", "recipe"))
        logged = [wandb_values(record.item) for record in records["history"]]
        assert [row["val_gini"] for row in logged if "val_gini" in row] == read_csv(
            folder / "history.csv"
        ).val_gini.tolist()
        assert set(start.tags) == {"m_vs_0", result["channel"], result["model"], "official", "strict", "synthetic"}
        assert "settings.seed" not in config and "settings.model.name" not in config
        assert logged[-1]["predictions.nrows"] == len(read_csv(folder / "predictions.csv"))
        assert logged[-1]["roc_table.nrows"] > 2
        summary = wandb_values(item for record in records["summary"] for item in record.update)
        assert summary["test/tss"] == result["test"]["m_vs_0"]["tss"] and summary["best_epoch"] == result["best_epoch"]
        assert "stats" not in records and "model" not in {artifact.type for artifact in records["artifact"]}
    assert (len(ids), len(groups)) == (8, 4)


def test_names_curves_one_sorting_key_and_the_checkpoint(pack, tmp_path):
    swept = ["recipe.lr=0.001,0.002", "scenario=joint", "wandb.checkpoint=true", *SMALL]
    done = run("flarebench.train", f"data={pack}", "channel=94", "model=resnet18", *swept, cwd=tmp_path)
    assert "val Gini" in done.stdout and "test Gini" not in done.stdout
    for folder, result in results(tmp_path).items():
        records, lr = wandb_records(folder), result["settings"]["recipe"]["lr"]
        assert records["run"][0].display_name == f"joint 94 resnet18 lr={lr} (synthetic) seed0"
        logged = pd.DataFrame(wandb_values(record.item) for record in records["history"])
        steps = logged.dropna(subset="step/loss")
        assert steps["trainer/global_step"].tolist() == list(range(len(steps))) and len(steps) > 2
        assert steps["step/lr"].nunique() == len(steps) and steps["step/lr"].max() <= lr
        by_epoch = steps["step/loss"].to_numpy().reshape(2, -1).mean(axis=1)
        assert by_epoch == pytest.approx(read_csv(folder / "history.csv").loss.to_numpy(), rel=1e-5)
        summary = wandb_values(item for record in records["summary"] for item in record.update)
        ginis = [summary[f"validation/{name}/gini"] for name in ("c_vs_0", "m_vs_c", "m_vs_0")]
        assert summary["validation/gini"] == pytest.approx(sum(ginis) / 3)
        (model,) = (artifact for artifact in records["artifact"] if artifact.type == "model")
        assert [(file.path, file.size) for file in model.manifest.contents] == [
            ("best.ckpt", (folder / "best.ckpt").stat().st_size)
        ]


@pytest.fixture
def logged_in(monkeypatch):
    """Stands in for W&B's server, and gives the calls of `wandb.init`."""
    calls = []

    def init(**options):
        calls.append(options)
        return Mock(step=1, dir="x", log=lambda row, **_: calls.append(row))

    monkeypatch.setattr(wandb, "setup", lambda: SimpleNamespace(settings=SimpleNamespace(mode="online", project=None)))
    monkeypatch.setattr(wandb, "login", lambda prompt, verify: not prompt)
    monkeypatch.setattr(wandb, "init", init)
    return calls


def test_a_resumed_online_run_keeps_its_id_and_logs_only_new_epochs(logged_in, tmp_path):
    WandbRun(Tracking(), tmp_path)
    WandbRun(Tracking(), tmp_path).log_rows([{"epoch": 0}, {"epoch": 1}])
    first, second, *rows = logged_in
    assert first["id"] == second["id"] and (second["mode"], second["resume"]) == ("online", "allow")
    assert rows == [{"epoch": 1}]


def test_a_wandb_failure_does_not_cost_the_run(logged_in, pack, tmp_path, monkeypatch):
    tried = []

    def broken(mode, **_):
        tried.append(mode)
        raise wandb.errors.CommError("no network")

    monkeypatch.setattr(wandb, "init", broken)
    folder = trained(pack, tmp_path, "stats", wandb="auto")
    assert tried == ["online", "offline"] and "no network" in folder.read_result()["wandb"]["problem"]
    trained(pack, tmp_path, "stats", wandb="auto", seed=1)
    assert tried[2:] == ["offline"], "the sweep's next job doesn't wait again"


def test_a_run_deleted_on_the_server_gets_a_new_id(logged_in, tmp_path, monkeypatch):
    WandbRun(Tracking(), tmp_path)
    gone, init = logged_in[0]["id"], wandb.init

    def refuse_deleted(**options):
        if options["id"] == gone:
            raise wandb.errors.CommError(f"run {gone} was previously created and deleted; try a new run id")
        return init(**options)

    monkeypatch.setattr(wandb, "init", refuse_deleted)
    assert WandbRun(Tracking(), tmp_path).problem is None
    assert logged_in[-1]["mode"] == "online" and logged_in[-1]["id"] == (tmp_path / "wandb/id").read_text() != gone


def test_an_upload_that_times_out_is_reported_and_left_for_wandb_sync(logged_in, tmp_path):
    (tmp_path / "wandb/run-1-a/files").mkdir(parents=True)
    with WandbRun(Tracking(), tmp_path) as logged:
        logged.run.dir, logged.run.finish = tmp_path / "wandb/run-1-a/files", Mock(side_effect=TimeoutError)
    assert logged_in[0]["settings"].finish_timeout_raises
    assert "wandb sync" in logged.problem and (tmp_path / "wandb/offline-run-1-a").is_dir()


def test_wandbs_own_settings_are_honoured_but_not_an_agents_run_id(pack, tmp_path):
    arguments = ["flarebench.train", f"data={pack}", "model=stats", "seed=0,1"]
    agent = {"WANDB_PROJECT": "mine", "WANDB_SWEEP_ID": "sweep", "WANDB_RUN_ID": "shared"}
    run(*arguments, "out=first", cwd=tmp_path, env=agent)
    starts = [wandb_records(folder)["run"][0] for folder in results(tmp_path / "first")]
    assert {start.project for start in starts} == {"mine"} and len({start.run_id for start in starts}) == 2
    own_settings = {"WANDB_CONFIG_DIR": str(tmp_path)}
    run("wandb", "disabled", cwd=tmp_path, env=own_settings)
    run(*arguments, "out=second", cwd=tmp_path, env=own_settings)
    assert len(results(tmp_path / "second")) == 2 and not list((tmp_path / "second").rglob("*.wandb"))
