"""Overrides and experiment presets to the jobs of a sweep."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, cast

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Transformer
from omegaconf import DictConfig, OmegaConf

from data_prep.channels import CHANNELS
from data_prep.demo import demo_pack
from data_prep.plumbing.errors import InputError, choose
from data_prep.plumbing.files import user_path
from flarebench.config.schema import KEYS
from flarebench.data.scenarios import TRAINABLE
from flarebench.data.splits import SPLITS
from flarebench.models.settings import Model, Recipe
from flarebench.runs.job import Job, Planner
from flarebench.runs.spec import PROTOCOLS, Spec
from flarebench.runs.tracking import Tracking

MAX_JOBS = 100_000
CHOICES = {"channel": CHANNELS, "scenario": TRAINABLE, "protocol": PROTOCOLS, "split": SPLITS}
NOT_AXES = ("gpus", "jobs_per_device", "dry_run", "compile", "wandb.mode")
PLAIN_AXES = ("channel", "scenario", "seed", "fold", "split_seed")


def to_job(values: dict[str, Any], planner: Planner) -> Job:
    """The job that a resolved config describes."""
    nested: dict[str, Any] = {"model": Model(**values["model"]), "recipe": Recipe(**values["recipe"])}
    spec = Spec(**{key: values[key] for key in Spec.__dataclass_fields__} | nested)
    data = demo_pack() if values["data"] == "demo" else user_path(values["data"])
    init_from = user_path(values["init_from"]) if values["init_from"] else None
    return planner.plan(spec, data, user_path(values["out"]), init_from, values["compile"], Tracking(**values["wandb"]))


def task_values(config: DictConfig, resolve: bool = True) -> dict[str, Any]:
    task = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return cast(dict[str, Any], OmegaConf.to_container(task, resolve=resolve, throw_on_missing=True))


class Grid:
    def __init__(self, loader: ConfigLoader, config: DictConfig) -> None:
        self._loader, self._config = loader, config
        self._parser = OverridesParser.create(config_loader=loader)
        self._composed: dict[tuple[str, ...], tuple[DictConfig, dict[str, Any] | None]] = {}

    def expand(self, arguments: list[str]) -> Iterator[tuple[list[str], dict[str, Any]]]:
        """Each job's overrides and resolved config. The command line narrows or replaces a preset's axes."""
        typed = self._axes(arguments)
        experiments = typed.pop("experiment", None)
        for chosen in [[f"experiment={name}"] for name in experiments] if experiments else [[]]:
            # Hydra reads a preset's grid only if a single preset is named.
            config = self._compose(chosen)[0] if experiments and len(experiments) > 1 else self._config
            preset = self._axes([f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()])
            axes = preset | typed
            if math.prod(map(len, axes.values())) > MAX_JOBS:
                raise InputError(f"This sweep has over {MAX_JOBS:,} runs. Narrow it.")
            for values in itertools.product(*axes.values()):
                yield self._point(chosen, dict(zip(axes, values, strict=True)))

    def _point(self, chosen: list[str], point: dict[str, str]) -> tuple[list[str], dict[str, Any]]:
        overrides = chosen + [f"{key}={value}" for key, value in point.items()]
        # Composing takes a tenth of a second, so axes that only set one value skip it.
        plain = {key: value.strip("'\"") for key, value in point.items() if key in PLAIN_AXES}
        base = self._compose([item for item in overrides if item.partition("=")[0] not in plain])[1]
        if base is None or any("${" in value for value in plain.values()):
            return overrides, task_values(self._compose(overrides)[0])
        return overrides, base | {key: int(v) if v.isdigit() and key != "channel" else v for key, v in plain.items()}

    def _compose(self, overrides: list[str]) -> tuple[DictConfig, dict[str, Any] | None]:
        """The config, and its values unless they refer to one another."""
        key = tuple(overrides)
        if key not in self._composed:
            config = self._loader.load_sweep_config(self._config, overrides)
            values = task_values(config, resolve=False)
            self._composed[key] = config, None if "${" in str(values) else values
        return self._composed[key]

    def _axes(self, arguments: Sequence[str]) -> dict[str, list[str]]:
        axes = {}
        for override in self._parser.parse_overrides(list(arguments)):
            key = choose("key", override.key_or_group, KEYS)
            axes[key] = values = self._values(override)
            if not values:
                raise InputError(f"'{override.input_line}' matches nothing, so nothing would run. List its values.")
            if key in NOT_AXES and len(values) > 1:
                raise InputError(f"{key} takes one value for the whole sweep. For several GPUs, write gpus=[0,1].")
        return axes

    @staticmethod
    def _values(override: Override) -> list[str]:
        if not override.is_sweep_override():
            return [override.get_value_element_as_str()]
        if not override.is_discrete_sweep():
            raise InputError(f"'{override.input_line}' is not a list of values. Write them as a,b,c or range(0,5).")
        glob = override.value()
        if isinstance(glob, Glob) and override.key_or_group in CHOICES:
            return glob.filter(list(CHOICES[override.key_or_group]))
        return [str(v) for v in itertools.islice(override.sweep_iterator(Transformer.str), MAX_JOBS + 1)]
