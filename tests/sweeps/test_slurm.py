"""Against the one-node Slurm that `.ci/slurm` starts. These never touch a cluster of yours."""

import os
import subprocess

import pytest

from flarebench.sweeps import slurm
from flarebench.sweeps.view import View
from tests.helpers import SMALL, command, plan, read_csv, results, run, wait_for

needs_slurm = pytest.mark.skipif(not os.environ.get("FLAREBENCH_TEST_SLURM"), reason="no test Slurm is running")
SLURM = ["hydra/launcher=slurm", "hydra.launcher.gres=null", "hydra.launcher.mem_gb=1", "wandb.mode=disabled"]
SLURM += ["hydra.launcher.cpus_per_task=1"]


def queue():
    listing = ["squeue", "--noheader", "--array", "--format=%i"]
    return subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split()


@needs_slurm
def test_arrays_isolate_a_lost_job_and_resubmit_only_that(pack, tmp_path):
    """Three jobs are more than this cluster's MaxArraySize."""
    out = tmp_path / "runs é"
    arguments = [f"data={pack}", f"out={out}", "model=stats", "seed=0,1,2", *SLURM]
    with subprocess.Popen(command("flarebench.train", *arguments), stdout=subprocess.PIPE, text=True) as process:
        submitted = min(wait_for(lambda: list(out.glob(".slurm/*/*_0_submitted.pkl"))))
        subprocess.run(["scancel", submitted.name.removesuffix("_submitted.pkl")], check=True)
        table = process.communicate(timeout=200)[0]
    assert process.returncode == 1 and "cancelled" in table and len(results(out)) == 2
    run("flarebench.train", *arguments)
    assert len(results(out)) == 3 and len(list(out.glob(".slurm/*/*_submitted.pkl"))) == 4


@needs_slurm
def test_a_job_at_its_time_limit_is_requeued_and_resumes(pack, tmp_path):
    limits = ["hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=110"]
    arguments = [f"data={pack}", f"out={tmp_path}", *SLURM, *limits, *SMALL, "epochs=5000", "save_every=0"]
    arguments += ["+model._target_=examples.frame_gru.FrameGRU"]
    with subprocess.Popen(command("flarebench.train", *arguments), stderr=subprocess.DEVNULL) as process:
        try:
            (history,) = wait_for(lambda: list(tmp_path.rglob("history.csv")), 150)
            (log,) = tmp_path.glob(".slurm/*/*.out")
            starts = log.read_text().count("Starting with")
            wait_for(lambda: log.read_text().count("Starting with") > starts, 150)
            assert "Requeued" in log.read_text()
            before = read_csv(history)[:-1]  # the last may not have been saved
            wait_for(lambda: len(read_csv(history)) > len(before) + 2, 150)
            assert read_csv(history)[: len(before)].equals(before), "it started again, with new timings"
        finally:
            process.terminate()
    assert process.returncode != 0
    wait_for(lambda: not queue())


def test_a_result_that_shows_late_is_waited_for(pack, tmp_path, monkeypatch):
    job, polls = plan(pack, tmp_path), []

    def states(arrays):
        polls.append(arrays)
        if len(polls) == 3:
            job.folder.path.mkdir(parents=True)
            job.folder.result.touch()
        return {"7_0": "COMPLETED"}

    monkeypatch.setattr(slurm, "_states", states)
    monkeypatch.setattr(slurm, "SLOWEST_POLL_SECONDS", 0)
    view = View([job])
    slurm._follow({"7_0": job}, tmp_path, view)
    assert polls == [["7"]] * 3 and not view.failures
