"""Going on from the last saved epoch."""

import logging
import signal
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from data_prep.plumbing.errors import InputError, some
from data_prep.plumbing.files import atomic
from flarebench.models import checkpoint

log = logging.getLogger(__name__)


class AtomicIO(TorchCheckpointIO):
    """Lightning stages checkpoints in $TMPDIR, which is not atomic across file systems."""

    def save_checkpoint(self, state: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        final = "optimizer_states" not in state  # if a power cut damages a resume state, the run only restarts
        for key in state.keys() & {"callbacks", "optimizer_states", "lr_schedulers"}:  # loading takes no NumPy
            state[key] = apply_to_collection(state[key], np.generic, np.generic.item)
        with atomic(Path(path), sync=final) as partial, partial.open("wb") as file:
            torch.save(state, file)


class Resume(Checkpoint):
    """Saves `path` after an epoch, once `every` seconds have passed. SIGTERM waits for epochs that it would lose.

    It also remembers whether a callback has stopped the run, which Lightning forgets.
    """

    def __init__(self, path: Path, every: float) -> None:
        self.path, self.every = path, every
        self.stopped = False
        self._saved_at, self._unsaved, self._terminated = time.monotonic(), False, False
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
        # In place of Lightning's handler, which turns SIGTERM into exit code 0, and overrides submitit's.
        signal.signal(signal.SIGTERM, self._note_sigterm)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.stopped, self._unsaved = trainer.should_stop, True
        if self._terminated or time.monotonic() - self._saved_at >= self.every:
            trainer.save_checkpoint(self.path, weights_only=False)
            if objects := torch.serialization.get_unsafe_globals_in_checkpoint(self.path):
                raise InputError(
                    f"This run could not resume, as a state_dict holds {some(objects)}. "
                    "Let your callbacks and schedulers keep only tensors, numbers, text, lists and dicts there."
                )
            self._saved_at, self._unsaved = time.monotonic(), False
        if self._terminated:
            self._pass_on_sigterm()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        signal.signal(signal.SIGTERM, self._on_sigterm)
        if self._terminated:
            self._pass_on_sigterm()

    def _note_sigterm(self, *_: object) -> None:
        self._terminated = True
        if not self._unsaved:
            self._pass_on_sigterm()

    def _pass_on_sigterm(self) -> None:
        self._terminated = False
        signal.signal(signal.SIGTERM, self._on_sigterm)
        signal.raise_signal(signal.SIGTERM)

    def state_dict(self) -> dict[str, Any]:
        return {"stopped": self.stopped}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.stopped = state["stopped"]
