"""A row for each epoch, with whatever was logged in it."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers import Logger

Row = dict[str, float]
ALWAYS = ("loss", "val_tss", "val_gini")


class LatestMetrics(Logger):
    """Catches what goes to `trainer.logger` without `self.log`, as from Lightning's monitors."""

    name, version = "history", 0

    def __init__(self) -> None:
        super().__init__()
        self.values: Row = {}

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        self.values |= {key: float(value) for key, value in metrics.items()}

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """A run's settings are in its config.yaml."""


class History(Checkpoint):
    """Fails the run once it diverges. It is a `Checkpoint`, as those run after all that could still log."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.logger = LatestMetrics()

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started, self._validated = time.perf_counter(), False

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._validated = True

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        logged = self.logger.values | {key: float(value) for key, value in trainer.callback_metrics.items()}
        row = {"epoch": trainer.current_epoch, "seconds": round(time.perf_counter() - self._started, 3)}
        row |= dict.fromkeys(ALWAYS, math.nan)
        for key, value in logged.items():
            repeated = key.endswith(("_step", "_epoch")) and key.rpartition("_")[0] in logged
            stale = key.startswith("val_") and not self._validated
            if not (key == "epoch" or repeated or stale):
                row["loss" if key == "train_loss" else key] = value
        if not all(math.isfinite(logged.get(key, 0)) for key in ("train_loss", "val_loss")):
            raise FloatingPointError(f"Non-finite loss or scores in epoch {trainer.current_epoch}. Lower recipe.lr.")
        self.rows.append(row)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows = state["rows"]


class ShowHistory(Checkpoint):
    """Hands the rows to files and services after each epoch."""

    def __init__(self, history: History, *outputs: Callable[[list[Row]], None]) -> None:
        self.history, self.outputs = history, outputs

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._show()

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._show()  # a run that resumes after its last epoch trains none

    def _show(self) -> None:
        for output in self.outputs:
            output(self.history.rows)
