"""Ending a run with the weights of its best validation TSS."""

import math
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import WeightAveraging
from torch import Tensor


class KeepBest(Callback):
    """The weights travel inside the resume checkpoint, so that one atomic file is a consistent state."""

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}
        self.tss, self.epoch = -math.inf, 0

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.sanity_checking and (tss := float(trainer.callback_metrics["val_tss"])) > self.tss:
            state = {"state_dict": module.state_dict()}
            for callback in trainer.callbacks:  # type: ignore[attr-defined]
                if isinstance(callback, WeightAveraging):  # its weights were validated, and it has swapped them out
                    callback.on_save_checkpoint(trainer, module, state)
            self.weights = {key: value.to("cpu", copy=True) for key, value in state["state_dict"].items()}
            self.tss, self.epoch = tss, trainer.current_epoch

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.weights:
            module.load_state_dict(self.weights)

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.weights, "tss": self.tss, "epoch": self.epoch}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weights, self.tss, self.epoch = state["weights"], state["tss"], state["epoch"]
