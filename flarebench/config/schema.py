"""The keys of `flarebench.train`. Their values come from `conf/`."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from flarebench.models.settings import Model, Recipe
from flarebench.runs.tracking import Tracking

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel, or a checkout


@dataclass
class Config:
    data: str = MISSING
    out: str = MISSING
    channel: str = MISSING  # not a config group, or `channel=94,211` would fail on its integers
    scenario: str = MISSING
    model: Model = MISSING
    recipe: Recipe = MISSING
    epochs: int = MISSING
    seed: int = MISSING
    protocol: str = MISSING
    split: str = MISSING
    fold: int = MISSING
    split_seed: int = MISSING
    init_from: str | None = None
    precision: str = MISSING
    compile: bool = False
    gpus: Any = None
    jobs_per_device: int | None = None
    dry_run: bool = False
    wandb: Tracking = field(default_factory=Tracking)


_NESTED = {"model": Model, "recipe": Recipe, "wandb": Tracking}
KEYS = (
    "experiment",
    *(item.name for item in fields(Config)),
    *(f"{name}.{item.name}" for name, kind in _NESTED.items() for item in fields(kind)),
)

ConfigStore.instance().store("schema", Config)
