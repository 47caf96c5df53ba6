"""A sweep as Hydra starts it, whether a grid or a search: overrides in, objectives out."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

import xxhash
from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, read_write

from data_prep.plumbing import terminal
from data_prep.plumbing.errors import InputError
from flarebench.config.composer import Composer, to_job
from flarebench.config.grid import Grid
from flarebench.runs.job import Job, Planner
from flarebench.runs.result import objective
from flarebench.sweeps import summary
from flarebench.sweeps.axes import swept_settings
from flarebench.sweeps.launch import Executor, check, launch
from flarebench.sweeps.slots import Devices

NEVER_SEARCHED = {"fold": 0, "seed": 0, "split_seed": 0, "split": "official", "scenario": "joint"}


class Sweep:
    def __init__(self, loader: ConfigLoader, config: DictConfig, execute: Executor) -> None:
        self._loader, self._config, self._execute = loader, config, execute
        self._composer, self._planner = Composer(loader, config), Planner()
        self._trials: list[tuple[float, Job]] = []
        self._begun = False

    def launch_grid(self, arguments: list[str]) -> None:
        jobs, failures = self._run(list(Grid(self._loader, self._composer).expand(arguments)))
        print(summary.closing_table(list({job.folder: job for job in jobs}.values()), failures))
        if not all(job.folder.finished for job in jobs):
            sys.exit(1)

    def launch(self, job_overrides: Sequence[Sequence[str]]) -> list[JobReturn]:
        """A batch of a search's trials. Each returns its validation objective, and no test score is shown."""
        tried = [[o.lstrip("+") for o in own if o not in self._config.hydra.overrides.task] for own in job_overrides]
        searched = {item.partition("=")[0] for own in tried for item in own}
        self._check_search(job_overrides, searched)
        jobs, failures = self._run(job_overrides, searched)
        returns = []
        for job, overrides, values in zip(jobs, job_overrides, tried, strict=True):
            if job.folder.finished:
                self._trials.append((objective(job.folder.read_result()), job))
                returns.append(JobReturn(overrides, status=JobStatus.COMPLETED, _return_value=self._trials[-1][0]))
                print(terminal.wrapped([f"validation Gini {self._trials[-1][0]:.3f}: {' '.join(values)}"]))
            else:
                error = InputError(
                    f"{job.name} failed: {failures.get(job.folder.path)} Its log is {job.folder.log}. "
                    "To search on past failures, raise hydra.sweeper.max_failure_rate."
                )
                returns.append(JobReturn(overrides, status=JobStatus.FAILED, _return_value=error))
        if self._trials:
            value, best = max(self._trials, key=lambda trial: trial[0])
            print(f"Best of {len(self._trials)} trials, {value:.3f}: {best.folder.path}")
        self._keep_search_results_in(jobs[0])
        return returns

    def _run(
        self, job_overrides: Sequence[Sequence[str]], searched: Collection[str] = ()
    ) -> tuple[list[Job], dict[Path, str]]:
        """The one path of every job."""
        jobs = []
        for overrides in job_overrides:
            values = self._composer.values(overrides)
            jobs.append(to_job(values, self._planner))
        for job, swept in zip(jobs, swept_settings(jobs, searched), strict=True):
            job.swept = swept
        distinct = list({job.folder: job for job in jobs}.values())  # 94+211 and 211+94 are one run
        devices = Devices(values["gpus"], values["jobs_per_device"])
        check(distinct)
        if values["dry_run"]:
            print(summary.dry_run(distinct, devices.jobs_per_device or 1))
            sys.exit(0)
        if not self._begun:
            for path in {job.wandb_unreachable for job in jobs}:
                path.unlink(missing_ok=True)
        self._begun = True
        return jobs, launch(distinct, devices, self._execute)

    def _check_search(self, job_overrides: Sequence[Sequence[str]], searched: Collection[str]) -> None:
        for key, example in NEVER_SEARCHED.items():
            if key in searched:
                raise InputError(
                    f"A search over {key} would find the luckiest or easiest. Fix it, as in {key}={example}."
                )
        if "maximize" not in str(self._config.hydra.sweeper.get("direction", "maximize")):
            raise InputError("A run's objective is its validation Gini. Set hydra.sweeper.direction=maximize.")
        if any(self._composer.values(overrides)["protocol"].lower() != "strict" for overrides in job_overrides):
            raise InputError("A search under protocol=test_selected would tune on the test split. Use protocol=strict.")

    def _keep_search_results_in(self, job: Job) -> None:
        """Optuna's sweeper writes optimization_results.yaml there, whatever was in its place."""
        command = xxhash.xxh3_64_hexdigest(str(self._config.hydra.overrides).encode())[:8]
        folder = job.out / f"search-{command}"
        folder.mkdir(parents=True, exist_ok=True)
        with read_write(self._config.hydra):
            self._config.hydra.sweep.dir = str(folder)


def foreign_launcher() -> InputError:
    return InputError("This launcher can't skip or resume runs. Give hydra/launcher=local, inline or slurm.")
