"""Which network, and how it is trained. Importable without torch.

A field with a default is left out of a run's hash while it has that value. So give a new field the default
that keeps today's behaviour, never change a default here, and tune in `conf/`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from data_prep.channels import SIZE, image_channels
from data_prep.darkening import SENSITIVITY
from data_prep.plumbing.errors import InputError, check_range, choose
from flarebench.models.parts import TARGET

STATS, PHYSICAL = "stats", "physical"
LINEAR = (STATS, PHYSICAL)  # fitted in closed form
CORE, BLEND = "core", "blend"
KNOWN_MODELS = ("resnet50", "googlenet", "densenet121", "resnet18", CORE, BLEND, *LINEAR)
DARKENINGS = ("corrected", "raw")

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel, or a checkout


@dataclass
class Model:
    name: str  # one of ours, a timm network, or whatever the user calls their `target`
    pretrained: bool = False
    target: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.pretrained, bool):
            raise InputError(f"model.pretrained={self.pretrained} is neither true nor false.")
        if self.name in (*LINEAR, CORE, BLEND) and self.pretrained:
            raise InputError(f"model={self.name} has no pretrained weights. Leave out model.pretrained.")
        if self.linear and self.arguments:
            raise InputError(f"model={self.name} takes no arguments. Leave out model.{next(iter(self.arguments))}.")

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """From the keys under `model`: `name`, `pretrained`, `_target_`, and the network's own arguments."""
        arguments = dict(config)
        name, target = arguments.pop("name", None), arguments.pop(TARGET, None)
        if target and (not name or name in KNOWN_MODELS):  # so that it can't pass for one of ours
            name = str(target).rpartition(".")[2]
        if not name:
            raise InputError(f"The model needs a name or a {TARGET}. Give one, as in model.name=resnet18.")
        return cls(str(name), arguments.pop("pretrained", False), target, arguments)

    @property
    def config(self) -> dict[str, Any]:
        target = {TARGET: self.target} if self.target else {}
        return {"name": self.name, "pretrained": self.pretrained} | target | self.arguments

    @property
    def linear(self) -> bool:
        return self.name in LINEAR

    @property
    def is_cnn(self) -> bool:
        """Whether it is GoogLeNet or one of timm's."""
        return not self.target and self.name not in (*LINEAR, CORE, BLEND)

    @property
    def default_recipe(self) -> str:
        return "small" if self.name in (CORE, BLEND) else "fast"

    def for_channels(self, channels: tuple[str, ...]) -> "Model":
        """Without images, all that is left of a network is its regression on NOAA's reports."""
        return self if self.linear or image_channels(channels) else Model(STATS)


@dataclass
class Recipe:
    name: str
    optimizer: str  # adam (weight decay in the gradient) or adamw
    schedule: str  # constant or one_cycle
    lr: float
    weight_decay: float
    batch_size: int
    image_size: int
    keep: str  # the epoch: best_tss or last
    flips: bool = False
    frame_dropout: float = 0.0  # the chance of hiding a frame, and again of hiding a whole channel
    crop: int = SIZE  # the central pixels that are kept, before any shrinking to image_size
    shift: int = 0  # the most pixels by which a batch is moved

    def __post_init__(self) -> None:
        self.optimizer = choose("recipe.optimizer", self.optimizer, ("adam", "adamw"))
        self.schedule = choose("recipe.schedule", self.schedule, ("constant", "one_cycle"))
        self.keep = choose("recipe.keep", self.keep, ("best_tss", "last"))
        check_range("recipe.lr", self.lr, 1e-12)
        check_range("recipe.weight_decay", self.weight_decay, 0)
        check_range("recipe.batch_size", self.batch_size, 2, whole=True)
        check_range("recipe.image_size", self.image_size, 32, SIZE, whole=True)
        check_range("recipe.crop", self.crop, 32, SIZE, whole=True)
        check_range("recipe.shift", self.shift, 0, SIZE, whole=True)
        check_range("recipe.frame_dropout", self.frame_dropout, 0, 0.9)

    @classmethod
    def from_config(cls, config: str | Mapping[str, Any], default: str = "fast") -> Self:
        """One of `conf/recipe` by its name, or some keys in place of those of `name`, or else of `default`."""
        presets = {path.stem: path for path in (CONF / "recipe").glob("*.yaml")}
        changes = {"name": choose("recipe", config, presets)} if isinstance(config, str) else dict(config)
        preset = presets.get(changes.get("name", default), presets[default])
        for key in changes:
            choose("recipe key", key, cls.__dataclass_fields__)
        return cls(**yaml.safe_load(preset.read_text(encoding="utf-8"))["recipe"] | changes)


def effective_darkening(darkening: str, channels: tuple[str, ...]) -> str:
    """`raw` where there is nothing to correct, so that such a model is the same under either setting."""
    darkening = choose("darkening", darkening, DARKENINGS)
    return darkening if SENSITIVITY.keys() & channels else "raw"
