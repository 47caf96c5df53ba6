"""Loss and learning rate by step, between the history's rows by epoch."""

from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint

from flarebench.training.history import History, Row
from flarebench.training.tracking import STEP

POINTS_PER_EPOCH = 20  # at least, where an epoch has as many steps


class Curves(Checkpoint):
    """Losses stay on the device until the epoch ends, so that no step waits for it.

    It is a `Checkpoint` in order to run after `History`, and before `Resume` saves its rows.
    """

    def __init__(self, history: History) -> None:
        self.history = history
        self.rows: list[Row] = []
        self._points: list[Row] = []
        self._losses: list[torch.Tensor] = []

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, index: int) -> None:
        self._step = trainer.global_step
        self._lr = (
            trainer.optimizers[0].param_groups[0]["lr"] if trainer.optimizers else 0
        )  # before the scheduler's step

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        if outputs and index % max(1, trainer.num_training_batches // POINTS_PER_EPOCH) == 0:
            self._points.append({STEP: self._step, "step/lr": float(self._lr)})
            self._losses.append(outputs["loss"].detach() * trainer.accumulate_grad_batches)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        losses = torch.stack(self._losses).tolist() if self._losses else []
        self.rows += [point | {"step/loss": loss} for point, loss in zip(self._points, losses, strict=True)]
        self.rows.append(self.history.rows[-1])
        self._points, self._losses = [], []

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows = state["rows"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.rows = self.rows or list(self.history.rows)  # an earlier release's last.ckpt has only those
