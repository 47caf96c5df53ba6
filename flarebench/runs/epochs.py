"""The epoch loop: history, choice of the epoch to keep, and resume."""

import logging
import signal
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.plugins.io import TorchCheckpointIO

from data_prep.plumbing.errors import InputError
from flarebench.data.module import FlareData
from flarebench.models import checkpoint
from flarebench.models.module import FlareModule

History = list[dict[str, float]]
log = logging.getLogger(__name__)


class AtomicIO(TorchCheckpointIO):
    """Lightning stages checkpoints in $TMPDIR, which is not atomic across file systems."""

    def save_checkpoint(self, state: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        checkpoint.write(state, Path(path), sync=False)  # if a power cut damages it, the run restarts


class Record(Callback):
    """Keeps the history and the best weights inside `last`, so that one file is a consistent resume state."""

    def __init__(self, last: Path, keep_best: bool, on_epoch: Callable[[History], None]) -> None:
        self.last, self.keep_best, self.on_epoch = last, keep_best, on_epoch
        self.history: History = []
        self.best: dict[str, torch.Tensor] = {}
        self._on_sigterm = signal.getsignal(signal.SIGTERM)

    @property
    def best_epoch(self) -> int:
        scores = [row["val_tss"] for row in self.history]
        return scores.index(max(scores)) if self.keep_best else len(scores) - 1

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        # Lightning turns SIGTERM into exit code 0, and overrides submitit's handling of it.
        signal.signal(signal.SIGTERM, self._on_sigterm)

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        epoch, seconds = trainer.current_epoch, round(time.perf_counter() - self._started, 3)
        self.history.append({"epoch": epoch, "seconds": seconds} | cast(FlareModule, module).epoch_scores)
        if self.keep_best and self.best_epoch == epoch:
            self.best = {key: value.to("cpu", copy=True) for key, value in module.state_dict().items()}
        trainer.save_checkpoint(self.last, weights_only=False)
        self.on_epoch(self.history)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history, self.best = state["history"], state["best"]


def run_epochs(
    module: FlareModule, data: FlareData, epochs: int, record: Record, callbacks: tuple[Callback, ...] = ()
) -> None:
    """Train, or go on from `record.last`, and leave `module` with the weights of the epoch to keep."""
    device = module.device
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", ".*(does not have many workers|LeafSpec|GPU available but not used|`srun` command)"
        )
        trainer = Trainer(
            accelerator=device.type,
            devices=1,
            max_epochs=epochs,
            callbacks=[*callbacks, record],
            plugins=[LightningEnvironment(), AtomicIO()],  # one process, whatever Slurm's variables say
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        if module.network.cnn:
            trainer.fit(module, datamodule=data, ckpt_path=_resumable(record.last), weights_only=True)
        else:
            trainer.validate(module, datamodule=data, verbose=False)
            record.history = [{"epoch": 0, "seconds": 0.0} | module.epoch_scores]
    if record.best:
        module.load_state_dict(record.best)
    module.to(device)


def _resumable(last: Path) -> Path | None:
    if not last.exists():
        return None
    try:
        checkpoint.read(last)
    except InputError:
        log.warning("%s is damaged; training starts again.", last)
        return None
    return last
