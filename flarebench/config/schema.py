"""The keys of `flarebench.train`. Their values come from `conf/`."""

from dataclasses import dataclass, field, fields
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from data_prep.plumbing.errors import choose
from flarebench.models.settings import Recipe
from flarebench.runs.job import SAVE_EVERY
from flarebench.runs.spec import PARTS
from flarebench.training.tracking import Tracking

OPEN = ("model", *PARTS, "logger")  # these take any keys, which are checked against the class that they name


@dataclass
class Config:
    data: str = MISSING
    out: str = MISSING
    channel: str = MISSING  # not a config group, or `channel=94,211` would fail on its integers
    scenario: str = MISSING
    model: dict[str, Any] = field(default_factory=dict)
    recipe: Recipe = MISSING
    epochs: int = MISSING
    seed: int = MISSING
    protocol: str = MISSING
    split: str = MISSING
    fold: int = MISSING
    split_seed: int = MISSING
    darkening: str = MISSING
    init_from: str | None = None
    precision: str = MISSING
    loss: dict[str, Any] = field(default_factory=dict)
    optimizer: dict[str, Any] = field(default_factory=dict)
    scheduler: dict[str, Any] = field(default_factory=dict)
    augment: dict[str, Any] = field(default_factory=dict)
    callbacks: dict[str, Any] = field(default_factory=dict)
    logger: dict[str, Any] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)
    compile: bool = False
    save_every: float = SAVE_EVERY
    gpus: Any = None
    jobs_per_device: int | None = None
    dry_run: bool = False
    wandb: Tracking = field(default_factory=Tracking)


_NESTED = {"recipe": Recipe, "wandb": Tracking}
KEYS = (
    "experiment",
    *(item.name for item in fields(Config)),
    *(f"{name}.{item.name}" for name, kind in _NESTED.items() for item in fields(kind)),
)


def hydra_key(key: str, value: str = "") -> str:
    """The checked key, with the ++ that Hydra needs under an open one and without any other +.

    With a +, Hydra would add a mistyped key, or sweep a valid one twice.
    """
    first, dot, _ = key.partition(".")
    if first in OPEN and (dot or value.startswith("{")):
        return f"++{key}"
    return choose("key", key, KEYS)


ConfigStore.instance().store("schema", Config)
