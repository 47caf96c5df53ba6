from types import SimpleNamespace

import pytest
import wandb

from flarebench.runs.tracking import Mirror, Tracking
from tests.helpers import read_csv, results, trained, wandb_records, wandb_values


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
        assert [row["val_gini"] for row in logged[:-1]] == read_csv(folder / "history.csv").val_gini.tolist()
        assert logged[-1]["predictions.nrows"] == len(read_csv(folder / "predictions.csv"))
        assert logged[-1]["roc_table.nrows"] > 2
        summary = wandb_values(item for record in records["summary"] for item in record.update)
        assert summary["test/tss"] == result["test"]["m_vs_0"]["tss"] and summary["best_epoch"] == result["best_epoch"]
        assert "stats" not in records
    assert (len(ids), len(groups)) == (8, 4)


@pytest.fixture
def logged_in(monkeypatch):
    """Stands in for W&B's server, and gives the calls of `wandb.init`."""
    calls = []

    def init(**options):
        calls.append(options)
        return SimpleNamespace(step=1, log=lambda row, **_: calls.append(row), finish=lambda exit_code: None)

    monkeypatch.setattr(wandb, "login", lambda prompt, verify: not prompt)
    monkeypatch.setattr(wandb, "init", init)
    return calls


def test_a_resumed_online_run_keeps_its_id_and_logs_only_new_epochs(logged_in, tmp_path):
    Mirror(Tracking(), tmp_path)
    Mirror(Tracking(), tmp_path).log_history([{"epoch": 0}, {"epoch": 1}])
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
