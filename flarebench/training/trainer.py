"""The Trainer of a run: one process, one device, and quiet."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from flarebench.training.resume import AtomicIO

PRECISIONS: dict[str, Any] = {"32": "32-true", "bf16": "bf16-mixed", "16": "16-mixed"}
QUIET: dict[str, Any] = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
# Lightning's advice on things that are so by design.
ADVICE = (
    "does not have many workers|LeafSpec|GPU available but not used|`srun` command|smaller than the logging interval"
)


def make_trainer(device: torch.device, precision: str, **arguments: Any) -> Trainer:
    return Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if device.type == "cuda" else 1,
        precision=PRECISIONS[precision],
        plugins=[LightningEnvironment(), AtomicIO()],  # one process, whatever Slurm's variables say
        **QUIET | arguments,
    )


@contextmanager
def quiet_lightning() -> Iterator[None]:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f".*({ADVICE})")
        yield
