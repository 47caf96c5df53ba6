"""Mistakes in a job's parts, found before anything trains. Nothing is computed, as the sweep forks afterwards."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import timm  # noqa: F401 (now, and not later on the meta device)
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger

from data_prep.plumbing.errors import InputError
from flarebench.models import parts
from flarebench.models.building import build_network
from flarebench.models.optimizers import INTERVAL
from flarebench.runs.job import Job

ONE_DEVICE = "A run has one device: choose with gpus, or use your own Trainer"
OWNED_BY_THE_RUN = {
    "max_epochs": "Give epochs",
    "precision": "Give precision",
    "callbacks": "Give callbacks.NAME._target_",
    "logger": "Give logger._target_",
    "default_root_dir": "Give out",
    "fast_dev_run": "Give epochs=1 and trainer.limit_train_batches",
    "overfit_batches": "Give trainer.limit_train_batches",
    "limit_predict_batches": "Every held-out sample is scored",
    **dict.fromkeys(("enable_checkpointing", "barebones", "plugins"), "Resuming relies on it"),
    **dict.fromkeys(("accelerator", "devices", "num_nodes", "strategy"), ONE_DEVICE),
}


def check_parts(job: Job) -> None:
    spec = job.spec
    _check_model(job)
    _check_part("loss", spec.loss)
    _check_part("augment", spec.augment)
    _check_part("optimizer", spec.optimizer, partial=True)
    _check_part("scheduler", {key: value for key, value in spec.scheduler.items() if key != INTERVAL}, partial=True)
    _check_part("logger", job.logger, base=Logger)
    for name, part in spec.callbacks.items():
        _check_part(f"callbacks.{name}", part, base=Callback)
    for key in spec.trainer.keys() & OWNED_BY_THE_RUN:
        raise InputError(f"trainer.{key} is set by the run. {OWNED_BY_THE_RUN[key]}.")
    parts.check_arguments("trainer", Trainer, spec.trainer)


def _check_model(job: Job) -> None:
    spec, model = job.spec, job.spec.model
    if model.target:
        given = {"channels": None, "steps": None} | ({"pretrained": True} if model.pretrained else {})
        _check_part("model", {parts.TARGET: model.target} | given | model.arguments)
        return
    try:
        with torch.device("meta"), warnings.catch_warnings(action="ignore"):  # timm's signatures take anything
            build_network(model, spec.channels, spec.scenario, spec.recipe, spec.darkening, download=False)
    except TypeError as error:
        raise InputError(f"model: {error}. Check the keys under model against {model.name}'s arguments.") from None


def _check_part(key: str, part: Any, partial: bool = False, base: type = object) -> None:
    if not part:
        return
    if not (isinstance(part, Mapping) and isinstance(part.get(parts.TARGET), str)):
        raise InputError(f"{key} has no {parts.TARGET}. Name its class, as in +{key}.{parts.TARGET}=mine.MyClass.")
    target = parts.resolve(part[parts.TARGET])
    if not callable(target) or (inspect.isclass(target) and not issubclass(target, base)):
        raise InputError(f"{key}: {part[parts.TARGET]} is not a class of pytorch_lightning's {base.__name__}.")
    arguments = {name: value for name, value in part.items() if name not in (parts.TARGET, parts.PARTIAL)}
    parts.check_arguments(key, target, arguments, partial or bool(part.get(parts.PARTIAL)))
    for name, value in arguments.items():
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Mapping) and parts.TARGET in inner:
                _check_part(f"{key}.{name}", inner)
