"""Checking a sweep's jobs, and handing the unfinished ones to an executor."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from flarebench.models.settings import KNOWN_MODELS
from flarebench.runs.attempt import tidy
from flarebench.runs.damage import check_whole
from flarebench.runs.job import Job
from flarebench.runs.plans import write_plan
from flarebench.runs.spec import PARTS
from flarebench.sweeps.slots import Devices
from flarebench.sweeps.view import View
from flarebench.training.tracking import leave_agent_run

Executor = Callable[[Sequence[Job], Devices, View], None]  # tells the view how each job ended


def check(jobs: Sequence[Job]) -> None:
    """Refuse damaged runs, and parts that can't be built."""
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # or an import could start CUDA before workers are forked
    checked = set()
    for job in jobs:
        if job.folder.finished:
            check_whole(job.folder, job.folder.read_result())
        elif _has_own_parts(job) and (parts := str([job.spec.parts, job.logger])) not in checked:
            from flarebench.runs.checking import check_parts  # only this rarer case pays for importing torch

            check_parts(job)
            checked.add(parts)


def launch(jobs: Sequence[Job], devices: Devices, execute: Executor) -> dict[Path, str]:
    """Run what is unfinished, and return why runs failed, by their folders."""
    pending = [job for job in jobs if not job.folder.finished]
    for job in jobs:
        if job.folder.finished and job.folder.last.exists():
            tidy(job)
    print(f"{len(jobs)} runs: {len(jobs) - len(pending)} done, {len(pending)} to run.", file=sys.stderr)
    if not pending:
        return {}
    for name in sorted({job.spec.model.name for job in pending if job.spec.model.pretrained and not job.init_from}):
        print(f"Pretrained {name} weights will be downloaded, unless they are cached.", file=sys.stderr)
    for out in {job.out for job in jobs}:
        write_plan(out, [job.folder for job in jobs if job.out == out])
    if len(jobs) > 1:
        leave_agent_run()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with View(jobs) as view:
            execute(pending, devices, view)
    except KeyboardInterrupt:
        done = sum(job.folder.finished for job in jobs)
        print(
            f"Stopped with {done} of {len(jobs)} runs finished. Run the same command again to resume.", file=sys.stderr
        )
        sys.exit(130)
    return view.failures


def _has_own_parts(job: Job) -> bool:
    model = job.spec.model
    own_model = model.name not in KNOWN_MODELS or bool(model.arguments)
    return own_model or bool(job.logger) or any(getattr(job.spec, name) for name in PARTS)
