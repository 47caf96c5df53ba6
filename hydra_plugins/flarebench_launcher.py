"""Hydra finds plugins only here, and imports them in every Hydra program: the work is in flarebench.config."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from hydra._internal.core_plugins import file_config_source
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class ResumingLauncher(Launcher):
    """Whichever sweeper hands it jobs, it checks them all, skips those that are finished, and executes the rest."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        from flarebench.config.sweep import Sweep

        self.sweep = Sweep(hydra_context.config_loader, config, self.executor())

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        return self.sweep.launch(job_overrides)

    @abstractmethod
    def executor(self) -> Any:
        """A `flarebench.sweeps.launch.Executor`."""


class LocalLauncher(ResumingLauncher):
    def executor(self) -> Any:
        from flarebench.sweeps.pool import run_in_pool

        return run_in_pool


class InlineLauncher(ResumingLauncher):
    def executor(self) -> Any:
        from flarebench.sweeps.inline import run_inline

        return run_inline


class SlurmLauncher(ResumingLauncher):
    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def executor(self) -> Any:
        from flarebench.config.composer import plain
        from flarebench.sweeps.slurm import Slurm

        return Slurm(plain(self.settings))


class GridSweeper(Sweeper):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        """`params` is a preset's grid, which `flarebench.config.grid` reads from the config."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments: list[str]) -> None:
        from flarebench.config.sweep import foreign_launcher

        if not isinstance(self.launcher, ResumingLauncher):
            raise foreign_launcher()
        self.launcher.sweep.launch_grid(arguments)


class PresetSource(file_config_source.FileConfigSource):
    """The folder that `--config-dir` names."""

    @staticmethod
    def scheme() -> str:
        return "presets"

    def load_config(self, config_path: str) -> ConfigResult:
        from flarebench.config.presets import read_preset

        config, package = read_preset(self.path, self._normalize_file_name(config_path))
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})
