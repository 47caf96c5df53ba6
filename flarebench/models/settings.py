"""Which network, and how it is trained. Importable without torch.

A field with a default is left out of a run's hash while it has that value. So give a new field the default
that keeps today's behaviour, never change a default here, and tune in `conf/`.
"""

import math
from dataclasses import dataclass

from data_prep.channels import SIZE
from data_prep.plumbing.errors import InputError, choose

STATS, PHYSICAL = "stats", "physical"
LINEAR = (STATS, PHYSICAL)  # fitted in closed form
KNOWN_MODELS = ("resnet50", "googlenet", "densenet121", "resnet18", *LINEAR)


def check_range(key: str, value: object, low: float, high: float = math.inf, whole: bool = False) -> None:
    if not (isinstance(value, int if whole else int | float) and low <= value <= high and math.isfinite(value)):
        limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise InputError(f"{key}={value} is out of range. Give a {'whole ' * whole}number {limits}.")


@dataclass
class Model:
    name: str  # a timm network, googlenet, stats or physical
    pretrained: bool = False

    def __post_init__(self) -> None:
        if self.name in LINEAR and self.pretrained:
            raise InputError(f"model={self.name} has no pretrained weights. Leave out model.pretrained.")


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

    def __post_init__(self) -> None:
        self.optimizer = choose("recipe.optimizer", self.optimizer, ("adam", "adamw"))
        self.schedule = choose("recipe.schedule", self.schedule, ("constant", "one_cycle"))
        self.keep = choose("recipe.keep", self.keep, ("best_tss", "last"))
        check_range("recipe.lr", self.lr, 1e-12)
        check_range("recipe.weight_decay", self.weight_decay, 0)
        check_range("recipe.batch_size", self.batch_size, 2, whole=True)
        check_range("recipe.image_size", self.image_size, 32, SIZE, whole=True)
        check_range("recipe.frame_dropout", self.frame_dropout, 0, 0.9)
