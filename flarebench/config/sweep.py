"""A sweep as Hydra starts it: plan every job, launch the unfinished ones, and report."""

import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Sequence

from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from data_prep.plumbing.errors import short_errors
from data_prep.plumbing.files import user_path
from flarebench.config.grid import Grid, task_values, to_job
from flarebench.runs.attempt import cause, tidy
from flarebench.runs.folder import write_plan
from flarebench.runs.job import Job, Planner
from flarebench.sweeps import pool, slurm, summary
from flarebench.sweeps.slots import Slot, make_slots
from flarebench.sweeps.view import View


@short_errors()
def sweep(loader: ConfigLoader, config: DictConfig, launcher: Launcher, arguments: list[str]) -> None:
    planned, planner, outs = {}, Planner(), defaultdict(set)
    for overrides, values in Grid(loader, config).expand(arguments):
        job = to_job(values, planner)
        outs[user_path(values["out"])].add(job.folder)
        planned[job.folder] = job, overrides  # spellings of one run, such as 94+211 and 211+94, run once
    jobs = [job for job, _ in planned.values()]
    slots = make_slots(values["gpus"], values["jobs_per_device"])
    if values["dry_run"]:
        print(summary.dry_run(jobs, len(slots)))
        return

    pending = [(job, overrides) for job, overrides in planned.values() if not job.folder.finished]
    for job in jobs:
        if job.folder.finished and job.folder.last.exists():
            tidy(job)
    print(f"{len(jobs)} runs: {len(jobs) - len(pending)} done, {len(pending)} to run.", file=sys.stderr)
    for name in sorted({job.spec.model.name for job, _ in pending if job.spec.model.pretrained and not job.init_from}):
        print(f"Pretrained {name} weights will be downloaded, unless they are cached.", file=sys.stderr)
    view = View(jobs)
    if pending:
        for out, folders in outs.items():
            write_plan(out, folders)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with view:
                _launch(launcher, pending, slots, view, values["out"])
        except KeyboardInterrupt:
            done = sum(job.folder.finished for job in jobs)
            print(
                f"Stopped with {done} of {len(jobs)} runs finished. Run the same command again to resume.",
                file=sys.stderr,
            )
            sys.exit(130)
    print(summary.closing_table(jobs, view.failures))
    if not all(job.folder.finished for job in jobs):
        sys.exit(1)


def _launch(launcher: Launcher, pending: list[tuple[Job, list[str]]], slots: list[Slot], view: View, out: str) -> None:
    jobs, overrides = [job for job, _ in pending], [overrides for _, overrides in pending]
    kind = type(launcher).__name__
    if kind == "SlotLauncher":
        pool.run_jobs(jobs, slots, view)
    elif kind == "SlurmLauncher":
        folder = (user_path(out) / ".slurm" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}").absolute()
        launcher.params["submitit_folder"] = str(folder)  # type: ignore[attr-defined]
        slurm.run_array(lambda: launcher.launch(overrides, initial_job_idx=0), folder, jobs, view)
    else:
        for job, outcome in zip(jobs, launcher.launch(overrides, initial_job_idx=0), strict=True):
            try:
                _ = outcome.return_value
                view.ended(job, None)
            except Exception as error:
                view.ended(job, cause(error))


def launch_locally(loader: ConfigLoader, config: DictConfig, job_overrides: Sequence[Sequence[str]]) -> list[JobReturn]:
    """The local pool for another sweeper, which hands over overrides and no planned jobs."""
    planner = Planner()
    jobs = [to_job(task_values(loader.load_sweep_config(config, list(item))), planner) for item in job_overrides]
    distinct = list({job.folder: job for job in jobs if not job.folder.finished}.values())
    with View(distinct) as view:
        pool.run_jobs(distinct, make_slots(config.gpus, config.jobs_per_device), view)
    returns = []
    for job, overrides in zip(jobs, job_overrides, strict=True):
        failure = view.failures.get(job.folder.path)
        returns.append(JobReturn(overrides=overrides, status=JobStatus.FAILED if failure else JobStatus.COMPLETED))
        returns[-1].return_value = RuntimeError(failure) if failure else job.folder.read_result()
    return returns
