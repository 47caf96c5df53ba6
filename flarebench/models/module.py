"""The LightningModule."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau

from data_prep.channels import NOAA, channel_label
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import user_path
from flarebench.data.batches import Batch, Inputs
from flarebench.data.datamodule import BATCH_SIZE, FlareDataModule, channel_names
from flarebench.data.scenarios import judged_on, scenario_name
from flarebench.models import checkpoint, optimizers, parts
from flarebench.models.building import build_network
from flarebench.models.calibrating import calibrate
from flarebench.models.card import ModelCard
from flarebench.models.losses import default_loss
from flarebench.models.metrics import EpochScores, append_compactly, mean_skill
from flarebench.models.migrations import migrate
from flarebench.models.probing import probe, rounding
from flarebench.models.settings import Model, Recipe, effective_darkening
from flarebench.networks.augmentation import Augmentation
from flarebench.networks.network import evaluating
from flarebench.verification.decisions import probabilities

PartOrCallable = parts.Part | Callable[..., Any] | None


class FlareModule(LightningModule):
    """A flare forecaster for any `Trainer`. The arguments are the keys of `flarebench.train`.

    `model` is a name, a dict with a `name` or a `_target_`, or a class. `recipe` is a name, or a dict of changes.
    `loss` and `augment` are such dicts, or callables; `optimizer` and `scheduler` are dicts, or their classes.
    Without `download`, pretrained weights are not fetched.
    """

    def __init__(
        self,
        channels: str | int | Sequence[str | int],
        scenario: str,
        model: str | parts.Part | Callable[..., torch.nn.Module] = "resnet18",
        recipe: str | Mapping[str, Any] | None = None,
        loss: PartOrCallable = None,
        optimizer: PartOrCallable = None,
        scheduler: PartOrCallable = None,
        augment: PartOrCallable = None,
        darkening: str = "corrected",
        download: bool = True,
    ) -> None:
        super().__init__()
        loss, optimizer, scheduler, augment = map(_plain_part, (loss, optimizer, scheduler, augment))
        self.channels = channel_names(channels)
        self.scenario = scenario_name(scenario)
        settings = Model.from_config(_model_config(model)).for_channels(self.channels)
        self.recipe = Recipe.from_config(parts.plain(recipe or {}), settings.default_recipe)
        darkening = effective_darkening(darkening, self.channels)
        self.network = build_network(settings, self.channels, self.scenario, self.recipe, darkening, download)
        self.loss: Any = _built(loss) or default_loss(self.scenario)
        self.augmentation = Augmentation(
            self.network.image_channels,
            self.recipe.frame_dropout,
            self.recipe.flips,
            self.recipe.shift,
            _built(augment),
        )
        self.make_optimizer = parts.factory(optimizer) if isinstance(optimizer, dict) else optimizer
        self.make_scheduler = scheduler
        self.lr = getattr(self.make_optimizer, "keywords", {}).get("lr", self.recipe.lr)  # `lr_find` sets it
        self.automatic_optimization = not settings.linear
        self.card: ModelCard | None = None
        self.data: FlareDataModule | None = None
        self.train_scores, self.held_out_scores = EpochScores(), EpochScores()
        self.train_losses: list[Tensor] = []
        self.validated = False  # in this epoch

        # Plain values only, so that a checkpoint loads without unpickling objects.
        named = {"loss": loss, "optimizer": optimizer, "scheduler": scheduler, "augment": augment}
        hyperparameters: dict[str, Any] = {
            "channels": list(self.channels),
            "scenario": self.scenario,
            "model": settings.config,
        }
        hyperparameters |= {"recipe": asdict(self.recipe), "darkening": darkening}
        self.save_hyperparameters(hyperparameters | {key: v for key, v in named.items() if isinstance(v, dict)})

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: str | Path, *arguments: Any, trust: Collection[str] = (), **options: Any
    ) -> Self:
        """As Lightning's, but it downloads nothing, and imports only the modules that `trust` names."""
        path = user_path(checkpoint_path)
        stored = parts.out_of_script(checkpoint.read(path)["hyper_parameters"], trust)
        parts.check_trusted({key: value for key, value in stored.items() if key not in options}, trust)
        return super().load_from_checkpoint(path, *arguments, **stored | {"download": False} | options)

    def forward(self, images: Tensor, usable: Tensor, day: Tensor | None = None, noaa: Tensor | None = None) -> Tensor:
        """A score for each sample, from the first fields of a `Batch`: `model(*batch.inputs)`."""
        if (day is None and self.network.darkening.needs_day) or (noaa is None and NOAA in self.channels):
            raise InputError("This model needs each sample's day, or NOAA's reports. Call model(*batch.inputs).")
        day = images.new_zeros(len(images), dtype=torch.int64) if day is None else day
        noaa = images.new_zeros(len(images), 0, dtype=torch.float32) if noaa is None else noaa
        return self.network(Inputs(images, usable, day, noaa))

    def embed(self, batch: Batch) -> Tensor:
        """The features from which the scores are computed: B × width. The module may be in either mode."""
        with evaluating(self.network):
            return self.network.embed(batch.inputs.to(self.device))

    def prepare(self, data: FlareDataModule) -> None:
        """Fit all that has a closed form to the training samples. `trainer.fit(model, data)` calls this."""
        self._attach(data)
        self.network.prepare(data)
        card = ModelCard.before_training(data, self.network.darkening)
        self.card = card.after(self.card) if self.card else card

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, FlareDataModule):
            if self.card is None or (stage == "fit" and self.data is None):
                raise InputError(
                    "Give the Trainer a FlareDataModule, or with your own loaders call model.prepare(data)."
                )
        elif stage == "fit" and self.recipe.batch_size not in (data.batch_size, BATCH_SIZE):
            raise InputError(f"The recipe has batch_size={self.recipe.batch_size}. Give the FlareDataModule the same.")
        elif stage == "fit" or self.card is None:
            self.to(self.trainer.strategy.root_device)
            self.prepare(data)
        elif stage == "predict":  # any samples may be forecast, seen or not
            self._check_agreement(data)
        else:
            self._attach(data)

    def _attach(self, data: FlareDataModule) -> None:
        self._check_agreement(data)
        if self.card:
            self.card.refuse_leak(data.samples, data.protocol, "This model")
        if hasattr(self.loss, "prepare"):
            self.loss.prepare(data.dataset("train").column("target"))
        self.data = data

    def _check_agreement(self, data: FlareDataModule) -> None:
        ours, theirs = (f"channels={channel_label(x.channels)} scenario={x.scenario}" for x in (self, data))
        if ours != theirs:
            raise InputError(f"The module has {ours}, but the data has {theirs}. Give both the same.")

    def on_fit_start(self) -> None:
        assert self.card
        self.card.precision = "bf16" if self.trainer.precision.startswith("bf16") else "32"
        self.card.calibrations = {}

    def on_train_epoch_start(self) -> None:
        self.train_losses.clear()
        self.validated = False

    def training_step(self, batch: Batch, index: int) -> Tensor | None:
        if not self.automatic_optimization:  # `prepare` has done all the fitting
            return None
        scores = self.network(batch.inputs, self.augmentation)
        loss = self.loss(scores, batch.target.float())
        self.train_scores.update(scores, batch)
        # `self.log` on every step would cost a quarter of all but the network.
        append_compactly(self.train_losses, loss.detach().view(1))
        return loss

    def validation_step(self, batch: Batch, index: int) -> None:
        self.held_out_scores.update(self.network(batch.inputs), batch)

    test_step = validation_step

    def predict_step(self, batch: Batch, index: int, dataloader_idx: int = 0) -> dict[str, Any]:
        """The batch's `id`s and `score`s, and their `probability` by scenario."""
        assert self.card
        scores = self.network(batch.inputs).cpu()
        return {"id": batch.id, "score": scores, "probability": probabilities(scores.numpy(), self.card.calibrations)}

    def on_train_epoch_end(self) -> None:
        # Reading these syncs processes. It has to come first, as the first process's progress bar has read them.
        logged = self.trainer.callback_metrics
        if self.train_losses:
            self.log("train_loss", torch.cat(self.train_losses).mean(), prog_bar=True, sync_dist=True)
            self._log_skill("train")
        # Lightning would step these after the epoch's checkpoint, and a resumed run would miss that step.
        for config in self.trainer.lr_scheduler_configs:
            if config.reduce_on_plateau and self.validated and config.monitor in logged:
                config.scheduler.step(logged[config.monitor])  # type: ignore[arg-type]

    def on_validation_epoch_end(self) -> None:
        found, self.validated = self._log_skill("val"), True
        calibrate(self, found["row"], found["score"])

    def on_test_start(self) -> None:
        calibrate(self)

    on_predict_start = on_test_start

    def on_test_epoch_end(self) -> None:
        self._log_skill("test")

    def _log_skill(self, stage: str) -> dict[str, Tensor]:
        """TSS is at its best threshold, but in a test at the one fixed beforehand. `joint` logs the study's mean."""
        assert self.card
        gathered = self.train_scores if stage == "train" else self.held_out_scores
        found = gathered.compute()
        gathered.reset()
        fixed = {name: each.threshold for name, each in self.card.calibrations.items() if stage == "test"}
        values = mean_skill(found["score"], found["labels"], [fixed.get(name) for name in judged_on(self.scenario)])
        if stage != "train":
            values["loss"] = float(self.loss(found["score"], found["target"]))
        # Every process has the same values, so their maximum is exact where a mean would round.
        logged = {f"{stage}_{name}": value for name, value in values.items()}
        self.log_dict(logged, prog_bar=stage == "val", sync_dist=True, reduce_fx="max")
        return found

    def configure_optimizers(self) -> OptimizerLRScheduler:
        if not self.automatic_optimization:
            return []
        if self.make_optimizer:
            optimizer = self.make_optimizer(self.parameters(), lr=self.lr)
        else:
            fused = not self.trainer.gradient_clip_val  # under mixed precision, Lightning can't clip a fused one
            optimizer = optimizers.recipe_optimizer(self.recipe, self.parameters(), self.lr, fused)
        steps = self.trainer.estimated_stepping_batches
        if self.make_scheduler:
            schedule = optimizers.own_schedule(self.make_scheduler, optimizer, steps)
            return {"optimizer": optimizer, "lr_scheduler": schedule}
        if cycle := optimizers.recipe_schedule(self.recipe, optimizer, steps):
            return {"optimizer": optimizer, "lr_scheduler": cycle}
        return optimizer

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def on_save_checkpoint(self, state: dict[str, Any]) -> None:
        calibrate(self)
        if self.card and parts.TARGET in self.hparams["model"]:
            # A callback may store averaged weights, which would give other scores.
            ours = all(torch.equal(value, state["state_dict"][key]) for key, value in self.state_dict().items())
            self.card.probe = probe(self.network) if ours else None
            self.card.probe_rounding = rounding(self.network)
        checkpoint.write_card(state, self.card)

    def on_load_checkpoint(self, state: dict[str, Any]) -> None:
        migrate(state)
        for key in ("channels", "scenario", "darkening"):
            if (stored := state["hyper_parameters"][key]) != self.hparams[key]:
                raise InputError(
                    f"The checkpoint has {key}={stored}, not {self.hparams[key]}. Give the module the same."
                )
        if (card := checkpoint.read_card(state)) is None:
            return
        if self.data:
            card.refuse_leak(self.data.samples, self.data.protocol, "The checkpoint")
        resuming = self._trainer is not None and self.trainer.state.fn == "fit"
        self.card = self.card.after(card) if self.card and resuming else card


def _model_config(model: str | parts.Part | Callable[..., torch.nn.Module]) -> parts.Part:
    if isinstance(model, str):
        return {"name": model}
    return parts.plain(model if isinstance(model, Mapping) else parts.describe(model))


def _plain_part(part: PartOrCallable) -> Any:
    return parts.plain(part) if isinstance(part, Mapping) else part


def _built(part: PartOrCallable) -> Any:
    return parts.build(part) if isinstance(part, dict) else part
