"""Real sweeps, disturbed."""

import contextlib
import os
import random
import signal
import subprocess
import time

import psutil
import pytest

from flarebench.models import checkpoint
from tests.helpers import SMALL, command, read_csv, results, run, wait_for, wandb_records, wandb_values


@contextlib.contextmanager
def started(*arguments, cwd=None):
    process = subprocess.Popen(
        command("flarebench.train", *arguments),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        cwd=cwd,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def family(process, recursive=True):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive)
    return []


def gone(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return wait_for(lambda: not any(map(alive, processes)), 20)


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.rglob("result.json")}


def test_finished_runs_are_skipped(sweep):
    out, arguments, first = sweep
    before, again = stamps(out), run("flarebench.train", *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert again.stdout == first.stdout and stamps(out) == before and " torch" not in again.stderr


def test_one_failure_leaves_the_rest_and_sets_the_exit_code(pack, tmp_path):
    arguments = [f"data={pack}", f"out={tmp_path}", "recipe.lr=1e30,1e-3", "wandb.mode=disabled", *SMALL]
    done = run("flarebench.train", *arguments, ok=False)
    assert len(results(tmp_path)) == 1 and "Non-finite" in done.stdout
    (log,) = (line.split("log: ")[1] for line in done.stdout.splitlines() if "log: " in line)
    assert "Traceback" in (tmp_path / log).read_text()


@pytest.mark.parametrize("how", ["ctrl-c", "sigterm"])
def test_a_signal_stops_everything_and_says_how_to_go_on(how, pack, tmp_path):
    with started(f"data={pack}", f"out={tmp_path}", *SMALL, "epochs=500", "seed=0,1") as process:
        wait_for(lambda: any(len(read_csv(file)) > 1 for file in tmp_path.rglob("history.csv")))
        others = family(process)
        os.killpg(process.pid, signal.SIGINT) if how == "ctrl-c" else process.terminate()
        message = process.communicate(timeout=20)[1]
    assert process.returncode != 0 and "same command again" in message and "Traceback" not in message
    assert others and gone(others)
    (history,) = tmp_path.rglob("history.csv")
    assert checkpoint.read(history.with_name("last.ckpt"))["epoch"] == read_csv(history).epoch.max()


def logged_epochs(folder):
    rows = [wandb_values(record.item) for record in wandb_records(folder)["history"]]
    return [row["epoch"] for row in rows if "epoch" in row]


def test_two_sweeps_at_once_share_the_work(pack, tmp_path):
    arguments = [f"data={pack}", f"out={tmp_path}", "seed=0,1,2", "jobs_per_device=2", *SMALL]
    with started(*arguments) as first, started(*arguments) as second:
        seen = {}
        while first.poll() is None or second.poll() is None:
            for path, stamp in stamps(tmp_path).items():
                assert seen.setdefault(path, stamp) == stamp, "trained twice"
            time.sleep(0.05)
    assert (first.returncode, second.returncode, len(results(tmp_path))) == (0, 0, 3)
    assert all(logged_epochs(folder) == [0, 1] for folder in results(tmp_path))


def survive(arguments, out, kills, pause):
    """Run a sweep to its end, killing a worker or the launcher at random. Returns the peak memory in bytes."""
    rng, seen, peak = random.Random(0), {}, 0
    victims = ["worker", "launcher"] * (kills // 2)
    rng.shuffle(victims)
    while True:
        with started(*arguments, f"out={out}", cwd=out.parent) as process:
            while victims and process.poll() is None:
                wait_for(lambda: family(process) or process.poll() is not None)
                deadline = time.monotonic() + rng.uniform(0.3, 1) * pause
                while time.monotonic() < deadline:
                    with contextlib.suppress(psutil.Error):
                        members = [psutil.Process(process.pid), *family(process)]
                        peak = max(peak, sum(member.memory_full_info().pss for member in members))
                    time.sleep(pause / 20)
                workers, others = family(process, recursive=False), family(process)
                if workers and victims.pop() == "launcher":
                    process.kill()
                    process.wait()
                    assert gone(others)
                elif workers:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        rng.choice(workers).kill()
            process.communicate()
        for path, stamp in stamps(out).items():
            assert seen.setdefault(path, stamp) == stamp, "trained twice"
        if process.returncode == 0:
            assert not victims, "the sweep ended before all kills"
            return peak


def test_a_sweep_survives_kills_with_the_same_scores(sweep, tmp_path):
    undisturbed, arguments, _ = sweep
    survive([*arguments, "save_every=0"], tmp_path / "out", kills=4, pause=1)
    assert len(results(tmp_path)) == 8
    for folder, result in results(undisturbed).items():
        twin = tmp_path / "out" / folder.relative_to(undisturbed)
        assert (twin / "predictions.csv").read_bytes() == (folder / "predictions.csv").read_bytes()
        assert logged_epochs(twin) == list(range(result["epochs"]))


@pytest.mark.slow
@pytest.mark.timeout(7200)
def test_the_whole_grid_survives_24_kills(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    began, out = time.monotonic(), tmp_path / "out"
    arguments = ["experiment=paper", "data=demo", "jobs_per_device=2", *SMALL]
    peak = survive(arguments, out, kills=24, pause=30)
    found = results(out)
    assert len(found) == len({(r["scenario"], r["channel"], r["model"], r["seed"]) for r in found.values()}) == 450
    assert all(read_csv(folder / "history.csv").epoch.tolist() == [0, 1] for folder in found)
    assert not list(out.rglob("last.ckpt")) and len(list(out.rglob("config.yaml"))) == 450
    print(f"450 runs in {time.monotonic() - began:.0f} s; peak memory of all processes {peak / 1e9:.1f} GB")
    began = time.monotonic()
    run("flarebench.train", *arguments, f"out={out}", cwd=tmp_path)
    print(f"skipping them all: {time.monotonic() - began:.1f} s")
