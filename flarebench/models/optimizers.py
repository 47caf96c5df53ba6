"""The optimizer and the learning-rate schedule: the recipe's, or the user's own."""

import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from pytorch_lightning.utilities.types import LRSchedulerConfigType
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from data_prep.plumbing.errors import choose
from flarebench.models import parts
from flarebench.models.settings import Recipe

WARM_UP_SHARE = 0.2
INTERVAL = "interval"  # a key of `scheduler` that is Lightning's, not the scheduler's own
Factory = Callable[..., Any]


def recipe_optimizer(recipe: Recipe, parameters: Iterable[torch.Tensor], lr: float, fused: bool) -> Optimizer:
    kind = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    return kind(parameters, lr, weight_decay=recipe.weight_decay, fused=fused)


def recipe_schedule(recipe: Recipe, optimizer: Optimizer, steps: float) -> LRSchedulerConfigType | None:
    if recipe.schedule == "constant" or not 0 < steps < math.inf:  # a cycle needs an end
        return None
    return {"scheduler": LambdaLR(optimizer, lambda step: one_cycle((step + 0.5) / steps)), "interval": "step"}


def own_schedule(scheduler: parts.Part | Factory, optimizer: Optimizer, steps: float) -> LRSchedulerConfigType:
    """It steps each epoch. One that takes `total_steps` is given them, and steps each batch."""
    settings = dict(scheduler) if isinstance(scheduler, dict) else {}
    interval = settings.pop(INTERVAL, None)
    make = parts.factory(settings) if isinstance(scheduler, dict) else scheduler
    total_steps = inspect.signature(make).parameters.get("total_steps")
    unset = total_steps is not None and total_steps.default in (None, total_steps.empty)
    made = make(optimizer, total_steps=int(steps)) if unset else make(optimizer)
    interval = choose("scheduler.interval", interval or ("step" if total_steps else "epoch"), ("epoch", "step"))
    if isinstance(made, ReduceLROnPlateau):
        return {"scheduler": made, "monitor": "val_gini" if made.mode == "max" else "val_loss", "strict": False}
    return {"scheduler": made, "interval": interval}


def one_cycle(progress: float) -> float:
    """Linear warm-up, then a cosine to zero. torch's OneCycleLR divides by zero for some short runs."""
    if progress < WARM_UP_SHARE:
        return progress / WARM_UP_SHARE
    return 0.5 + 0.5 * math.cos(math.pi * min(1, (progress - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)))
