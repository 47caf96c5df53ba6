"""Going on from the last finished epoch."""

import logging
import signal
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import atomic
from flarebench.models import checkpoint

log = logging.getLogger(__name__)


class AtomicIO(TorchCheckpointIO):
    """Lightning stages checkpoints in $TMPDIR, which is not atomic across file systems."""

    def save_checkpoint(self, state: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        final = "optimizer_states" not in state  # if a power cut damages a resume state, the run only restarts
        with atomic(Path(path), sync=final) as partial, partial.open("wb") as file:
            torch.save(state, file)


class Resume(Checkpoint):
    """Saves `path` after each epoch, with whether a callback has stopped the run, which Lightning forgets."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stopped = False
        self._on_sigterm = signal.getsignal(signal.SIGTERM)

    def checkpoint(self) -> Path | None:
        """What to give `trainer.fit` as `ckpt_path`."""
        if not self.path.exists():
            return None
        try:
            checkpoint.read(self.path)
        except InputError as error:
            log.warning("Training starts again. %s", error)
            return None
        return self.path

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self.stopped

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        # Lightning turns SIGTERM into exit code 0, and overrides submitit's handling of it.
        signal.signal(signal.SIGTERM, self._on_sigterm)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.stopped = trainer.should_stop
        trainer.save_checkpoint(self.path, weights_only=False)

    def state_dict(self) -> dict[str, Any]:
        return {"stopped": self.stopped}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.stopped = state["stopped"]
