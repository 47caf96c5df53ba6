"""Following a job array that submitit has put in Slurm's queue.

submitit itself gives up at the first lost job, and without accounting waits for it for ever.
"""

import importlib
import logging
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from data_prep.plumbing.errors import InputError
from flarebench.runs.job import Job
from flarebench.sweeps.view import View

SLOWEST_POLL_SECONDS = 30


def run_array(submit: Callable[[], object], folder: Path, jobs: Sequence[Job], view: View) -> None:
    """`submit` queues `jobs`, with submitit's files in `folder`, and blocks. An interrupt cancels them."""
    ids = _submit(submit, folder, len(jobs))
    array, left, started = ids[0].split("_")[0], dict(zip(ids, jobs, strict=True)), time.monotonic()
    try:
        while left:
            time.sleep(min(SLOWEST_POLL_SECONDS, 1 + (time.monotonic() - started) / 60))
            states = _queue(array)
            if states is None:
                continue
            for name in [name for name in left if name not in states]:
                job = left.pop(name)
                view.ended(job, _failure(job, name, folder))
            view.update([(f"slurm {name}", job) for name, job in left.items() if states[name] == "RUNNING"])
    except KeyboardInterrupt:
        subprocess.run(["scancel", array], check=False)
        raise


def _submit(submit: Callable[[], object], folder: Path, count: int) -> list[str]:
    """The Slurm ids, in the order of the jobs."""
    outcome: Future[object] = Future()
    # Its own polling, which we ignore, warns on stdout wherever accounting is off.
    importlib.import_module("submitit")
    logging.getLogger("submitit").setLevel(logging.ERROR)

    def launch() -> None:
        try:
            outcome.set_result(submit())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=launch, daemon=True).start()
    while True:
        over = outcome.done()
        ids = [path.name.removesuffix("_submitted.pkl") for path in folder.glob("[0-9]*_submitted.pkl")]
        if len(ids) == count:
            return sorted(ids, key=lambda name: int(name.split("_")[-1]))
        if over:
            raise InputError(f"Slurm did not take the sweep: {outcome.exception()}\nCheck the hydra.launcher settings.")
        time.sleep(0.2)


def _queue(array: str) -> dict[str, str] | None:
    """The state of each job still queued, or None if the controller didn't answer."""
    command = ["squeue", "--noheader", "--array", "--format=%i %T", f"--jobs={array}"]
    reply = subprocess.run(command, capture_output=True, text=True, check=False)
    if reply.returncode and "Invalid job id" not in reply.stderr:
        return None
    return dict(line.split() for line in reply.stdout.splitlines())


def _failure(job: Job, name: str, folder: Path) -> str | None:
    output = folder / f"{name}_0_log.err"
    if output.exists() and job.folder.path.exists():
        with job.folder.log.open("ab") as log:
            log.write(output.read_bytes())
    if job.folder.finished:
        return None
    if job.folder.error.exists():
        return job.folder.error.read_text(encoding="utf-8")
    return f"Slurm job {name} was cancelled, killed or out of time; see {output}"
