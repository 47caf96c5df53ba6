"""One job's overrides to its resolved config, and that to the job."""

from collections.abc import Sequence
from typing import Any, cast

from hydra.core.config_loader import ConfigLoader
from omegaconf import DictConfig, OmegaConf

from data_prep.demo import demo_pack
from data_prep.plumbing.files import user_path
from flarebench.config.schema import OPEN, hydra_key
from flarebench.models.parts import TARGET
from flarebench.models.settings import Model, Recipe
from flarebench.runs.job import Job, Planner
from flarebench.runs.spec import Spec
from flarebench.training.tracking import Tracking

PLAIN_KEYS = ("channel", "scenario", "seed", "fold", "split_seed")
Values = dict[str, Any]


class Composer:
    def __init__(self, loader: ConfigLoader, config: DictConfig) -> None:
        self._loader, self._config = loader, config
        self._composed: dict[tuple[str, ...], DictConfig] = {}
        self._unresolved: dict[tuple[str, ...], Values] = {}
        typed = {_key(override).removesuffix(".name") for override in config.hydra.overrides.task}
        self._typed_groups = typed & {*OPEN, "recipe"}

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        if (key := tuple(overrides)) not in self._composed:
            self._composed[key] = self._loader.load_sweep_config(self._config, list(overrides))
        return self._composed[key]

    def values(self, overrides: Sequence[str]) -> Values:
        pairs = [override.lstrip("+").split("=", 1) for override in overrides]
        overrides = [f"{hydra_key(key, value)}={value}" for key, value in pairs]
        # Composing takes a tenth of a second, so keys that only set one value skip it.
        simple = {key: value.strip("'\"") for key, value in pairs if key in PLAIN_KEYS}
        base = self._values(tuple(override for override in overrides if _key(override) not in simple))
        if "${" in str([base, simple]):
            return plain(self._values(tuple(overrides)))
        return base | {key: int(text) if text.isdigit() and key != "channel" else text for key, text in simple.items()}

    def _values(self, overrides: tuple[str, ...]) -> Values:
        if overrides not in self._unresolved:
            values = _task_values(self.compose(overrides))
            without_preset = [override for override in overrides if _key(override) != "experiment"]
            for group in self._typed_groups if len(without_preset) < len(overrides) else ():
                values[group] = _typed_wins(_task_values(self.compose(without_preset))[group], values[group])
            self._unresolved[overrides] = values
        return self._unresolved[overrides]


def _typed_wins(typed: Values, with_preset: Values) -> Values:
    """Hydra lets an experiment overwrite a model, recipe or part that the command line chose. It may only adjust it."""
    if with_preset.get(TARGET) != typed.get(TARGET):
        return typed
    return with_preset | typed if with_preset.get("name") != typed.get("name") else with_preset


def to_job(values: Values, planner: Planner) -> Job:
    settings = {key: values[key] for key in Spec.__dataclass_fields__}
    settings["model"], settings["recipe"] = Model.from_config(values["model"]), Recipe(**values["recipe"])
    spec = Spec(**settings)
    data = demo_pack() if values["data"] == "demo" else user_path(values["data"])
    init_from = user_path(values["init_from"]) if values["init_from"] else None
    options = {key: values[key] for key in ("compile", "save_every", "logger")}
    return planner.plan(spec, data, user_path(values["out"]), init_from, wandb=Tracking(**values["wandb"]), **options)


def plain(values: Values) -> Values:
    """Resolved, and with no container of OmegaConf's left inside."""
    return cast(Values, OmegaConf.to_container(OmegaConf.create(values), resolve=True))


def _task_values(config: DictConfig) -> Values:
    task = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return cast(Values, OmegaConf.to_container(task, throw_on_missing=True))


def _key(override: str) -> str:
    return override.lstrip("+").partition("=")[0]
