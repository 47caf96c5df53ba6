"""Running jobs as Slurm job arrays, through submitit, and following them.

submitit's own waiting gives up at the first lost job, and without accounting waits for it for ever.
"""

import logging
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import submitit

from data_prep.plumbing.errors import InputError
from flarebench.models.parts import targets
from flarebench.runs.attempt import cause, train
from flarebench.runs.job import Job
from flarebench.runs.sources import code_fingerprints
from flarebench.sweeps.slots import Devices, make_slots
from flarebench.sweeps.view import View

SLOWEST_POLL_SECONDS = 30
LATE_FILE_SECONDS = 120  # NFS may hide a new file for a minute
DEFAULT_ARRAY_SIZE = 1000
FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
COMMON_SETTINGS = {"timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node", "mem_gb", "nodes", "name"}
COMMON_SETTINGS |= {"stderr_to_stdout"}


class Task(submitit.helpers.Checkpointable):
    """What a node runs. At its time limit submitit requeues it, and the run resumes."""

    def __call__(self, job: Job, devices: Devices) -> None:
        try:
            planned = {key: value for key, value in job.fingerprints.items() if key.endswith("_code")}
            if code_fingerprints(targets(job.spec.parts)) != planned:
                raise InputError("Its code was edited after it was submitted. Run the command again.")
            slot = make_slots(replace(devices, jobs_per_device=1))[0]
        except InputError as error:
            job.folder.path.mkdir(parents=True, exist_ok=True)
            job.folder.error.write_text(cause(error), encoding="utf-8")
            raise
        train(job, slot.threads, device=slot.device)


@dataclass
class Slurm:
    """An executor. `settings` are those of `hydra.launcher`."""

    settings: dict[str, Any]

    def __call__(self, jobs: Sequence[Job], devices: Devices, view: View) -> None:
        """An interrupt, or an array that Slurm refuses, cancels those that it took."""
        if not shutil.which("sbatch"):
            raise InputError("hydra/launcher=slurm needs sbatch. Run this on the cluster's login node.")
        if devices.gpus is None and "gpu" in str(self.settings["gres"]):
            devices = replace(devices, gpus=1)  # so that a job whose GPU is unusable fails
        folder = (jobs[0].out / ".slurm" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}").absolute()
        queued: dict[str, Job] = {}
        size = _max_array_size()
        try:
            for first in range(0, len(jobs), size):
                queued |= self._submit(jobs[first : first + size], devices, folder)
            _follow(dict(queued), folder, view)
        except (KeyboardInterrupt, InputError):
            if queued:
                subprocess.run(["scancel", *_arrays(queued)], check=False)
            raise

    def _submit(self, jobs: Sequence[Job], devices: Devices, folder: Path) -> dict[str, Job]:
        """The jobs by their Slurm ids."""
        logging.getLogger("submitit").setLevel(logging.ERROR)  # it warns on stdout wherever accounting is off
        settings = {key: value for key, value in self.settings.items() if key != "submitit_folder"}
        executor = submitit.AutoExecutor(folder, "slurm", slurm_max_num_timeout=settings.pop("max_num_timeout"))
        executor.update_parameters(**{k if k in COMMON_SETTINGS else f"slurm_{k}": v for k, v in settings.items()})
        for job in jobs:
            job.folder.error.unlink(missing_ok=True)
        try:
            submitted = executor.map_array(Task(), jobs, [devices] * len(jobs))
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm did not take the sweep: {error}\nCheck the hydra.launcher settings.") from None
        return {each.job_id: job for each, job in zip(submitted, jobs, strict=True)}


def _max_array_size() -> int:
    reply = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True, check=False)
    found = re.search(r"^MaxArraySize\s*=\s*(\d+)", reply.stdout, re.MULTILINE)
    return max(1, int(found[1])) if found else DEFAULT_ARRAY_SIZE


def _arrays(queued: dict[str, Job]) -> list[str]:
    return sorted({name.split("_")[0] for name in queued})


def _follow(left: dict[str, Job], folder: Path, view: View) -> None:
    started, ended_at = time.monotonic(), dict[str, float]()
    while left:
        time.sleep(min(SLOWEST_POLL_SECONDS, 1 + (time.monotonic() - started) / 60))
        if (states := _states(_arrays(left))) is None:
            continue
        for name, job in list(left.items()):
            # Slurm forgets a job minutes after its end, and at once if it is cancelled before it starts.
            state = states.get(name) or ("COMPLETED" if _log(folder, name).exists() else "CANCELLED")
            if state == "COMPLETED":
                waited = time.monotonic() - ended_at.setdefault(name, time.monotonic())
                over = job.folder.finished or job.folder.error.exists() or waited > LATE_FILE_SECONDS
            else:
                over = state in FAILED
            if over:
                view.ended(left.pop(name), _failure(job, name, state, folder))
        view.update([(f"slurm {name}", job) for name, job in left.items() if states.get(name) == "RUNNING"])


def _states(arrays: list[str]) -> dict[str, str] | None:
    """The state of each job that Slurm remembers, or None if the controller didn't answer."""
    command = ["squeue", "--noheader", "--array", "--states=all", "--format=%i %T", f"--jobs={','.join(arrays)}"]
    reply = subprocess.run(command, capture_output=True, text=True, check=False)
    if reply.returncode and "Invalid job id" not in reply.stderr:
        return None
    return dict(line.split() for line in reply.stdout.splitlines())


def _log(folder: Path, name: str) -> Path:
    return folder / f"{name}_0_log.out"


def _failure(job: Job, name: str, state: str, folder: Path) -> str | None:
    output = _log(folder, name).with_suffix(".err")
    if output.exists() and job.folder.path.exists():
        with job.folder.log.open("ab") as log:
            log.write(output.read_bytes())
    if job.folder.finished:
        return None
    if job.folder.error.exists():
        return job.folder.error.read_text(encoding="utf-8")
    outcome = "ended with no result" if state == "COMPLETED" else f"ended as {state.lower()}"
    return f"Slurm job {name} {outcome}; see {output}"
