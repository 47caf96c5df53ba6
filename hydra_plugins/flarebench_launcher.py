"""Hydra finds plugins only here, and imports them in every Hydra program: the work is in flarebench.config."""

from collections.abc import Sequence
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class SlotLauncher(Launcher):
    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.loader, self.config = hydra_context.config_loader, config

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        from flarebench.config.sweep import launch_locally

        return launch_locally(self.loader, self.config, job_overrides)


class ResumingSweeper(Sweeper):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        """`params` is a preset's grid, which `flarebench.config.grid` reads from the config."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.hydra_context, self.config = hydra_context, config
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments: list[str]) -> None:
        from flarebench.config.sweep import sweep

        assert self.hydra_context and self.config and self.launcher
        sweep(self.hydra_context.config_loader, self.config, self.launcher, arguments)
