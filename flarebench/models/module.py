"""The LightningModule."""

import math
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from flarebench.data.batches import Batch
from flarebench.data.module import FlareData
from flarebench.data.scenarios import JOINT, SCENARIOS, STUDY_SCENARIOS
from flarebench.models import checkpoint
from flarebench.models.metrics import TSS, Gini
from flarebench.models.planes import hide_at_random
from flarebench.models.settings import Recipe

NORMALISATION_SAMPLES = 256
WARM_UP_SHARE = 0.2


class FlareModule(LightningModule):
    """`model` and `recipe` are the fields of `Model` and `Recipe`, as dicts so that checkpoints load safely."""

    def __init__(
        self,
        channels: list[str],
        scenario: str,
        model: dict[str, Any],
        recipe: dict[str, Any] | None = None,
        seed: int = 0,
        download: bool = False,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="download", logger=False)
        self.scenario, self.seed = scenario, seed
        self.recipe = Recipe(**recipe) if recipe else None
        self.network = checkpoint.build_network(dict(self.hparams), download)
        self.card: checkpoint.Card | None = None  # threshold and calibration, once loaded from best.ckpt
        self.epoch_scores: dict[str, float] = {}
        self.register_buffer("pos_weight", torch.ones(()), persistent=False)
        self._losses: list[Tensor] = []
        self._validated: list[tuple[Tensor, Tensor]] = []

    def forward(self, images: Tensor, usable: Tensor) -> Tensor:
        return self.network(images, usable)

    def fit_to_training_data(self, data: FlareData) -> None:
        """Set all that has a closed form: class weight, normalisation and the linear model."""
        rows = data.rows["train"]
        target = torch.tensor(data.targets[rows], device=self.device)
        weight = torch.ones_like(target)
        if self.scenario != JOINT:
            self.pos_weight = (1 - target).sum() / target.sum()
            weight, target = torch.where(target == 1, self.pos_weight, 1), 2 * target - 1

        def frames(rows: np.ndarray) -> Any:
            return ((batch.images.to(self.device), batch.usable.to(self.device)) for batch in data.in_order(rows))

        if self.network.cnn:
            self.network.cnn.planes.fit(frames(rows[:: math.ceil(len(rows) / NORMALISATION_SAMPLES)]))
        if self.network.ridge:
            self.network.ridge.fit(frames(rows), target, weight)

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no random state, so each epoch starts from a seed of its own.
        torch.manual_seed(int(np.random.SeedSequence([self.seed, self.current_epoch]).generate_state(1)[0]))

    def training_step(self, batch: Batch, index: int) -> Tensor:
        assert self.recipe and self.network.cnn
        usable = hide_at_random(batch.usable, self.recipe.frame_dropout) if self.recipe.frame_dropout else batch.usable
        scores = self.network.cnn(batch.images, usable, self.recipe.flips)
        if self.scenario == JOINT:
            loss = functional.smooth_l1_loss(scores, batch.target, beta=0.5)
        else:
            loss = functional.binary_cross_entropy_with_logits(scores, batch.target, pos_weight=self.pos_weight)
        self._losses.append(loss.detach())  # read once an epoch: reading waits for the device
        return loss

    def validation_step(self, batch: Batch, index: int) -> None:
        self._validated.append((self(batch.images, batch.usable), batch.peak_flux))

    def on_validation_epoch_end(self) -> None:
        """Fill `epoch_scores`: TSS at its best threshold and Gini, for `joint` the mean over the study's three."""
        scores, flux = (torch.cat(column).cpu() for column in zip(*self._validated, strict=True))
        loss = torch.stack(self._losses).mean().item() if self._losses else None
        self._losses, self._validated = [], []
        if not (math.isfinite(loss or 0) and scores.isfinite().all()):
            raise FloatingPointError(f"Non-finite loss or scores in epoch {self.current_epoch}. Lower recipe.lr.")
        cases = []
        for name in STUDY_SCENARIOS if self.scenario == JOINT else [self.scenario]:
            used = SCENARIOS[name].includes(flux.numpy())
            cases.append((scores[used], torch.tensor(SCENARIOS[name].labels(flux.numpy()[used]))))
        metrics = {"val_tss": TSS(), "val_gini": Gini()}
        values = {key: float(np.mean([metric(*case).item() for case in cases])) for key, metric in metrics.items()}
        self.log_dict(values)
        self.epoch_scores = {"loss": math.nan if loss is None else loss} | values

    def configure_optimizers(self) -> OptimizerLRScheduler:
        assert self.recipe
        kind = torch.optim.AdamW if self.recipe.optimizer == "adamw" else torch.optim.Adam
        optimizer = kind(self.parameters(), self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)
        if self.recipe.schedule == "constant":
            return optimizer
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: one_cycle((step + 0.5) / steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_load_checkpoint(self, state: dict[str, Any]) -> None:
        if checkpoint.KEY in state:
            self.card = checkpoint.read_card(state, "The checkpoint")


def one_cycle(progress: float) -> float:
    """Linear warm-up, then a cosine to zero. torch's OneCycleLR divides by zero for some short runs."""
    if progress < WARM_UP_SHARE:
        return progress / WARM_UP_SHARE
    return 0.5 + 0.5 * math.cos(math.pi * min(1, (progress - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)))
