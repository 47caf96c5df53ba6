"""One job, from its pack to its finished folder: the module, the DataModule and a Trainer with callbacks."""

import time
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import write_csv, write_text
from flarebench.data.datamodule import FlareDataModule
from flarebench.data.scenarios import JOINT
from flarebench.models import checkpoint, parts
from flarebench.models.module import FlareModule
from flarebench.networks.neural import neural_part
from flarebench.runs import scoring, wandb_view
from flarebench.runs.job import Job
from flarebench.runs.machine import Machine, claim_machine
from flarebench.runs.result import FORMAT_VERSION, Result, to_json
from flarebench.training.curves import Curves
from flarebench.training.history import History, Row, ShowHistory
from flarebench.training.keep_best import KeepBest
from flarebench.training.resume import Resume
from flarebench.training.seeding import SeedEachEpoch, seed_generators
from flarebench.training.tracking import WandbRun
from flarebench.training.trainer import make_trainer, quiet_lightning


@quiet_lightning()
def fit(job: Job, threads: int, device: str | None = None) -> None:
    """Train `job`, or go on with it. The caller holds the folder's lock."""
    started, folder = time.perf_counter(), job.folder
    machine = claim_machine(job, threads, device)
    data = load_data(job)
    module = build_module(job, machine)
    with _wandb_run(job) as wandb:
        history, best, resume = History(), KeepBest(), Resume(folder.last, job.save_every)
        curves = Curves(history)
        show = ShowHistory(history, partial(_write_history, job), lambda _: wandb.log_rows(curves.rows))
        callbacks = [best] if _keeps_best(job) else []
        trainer = build_trainer(job, machine, history, [curves, *callbacks, show, resume])
        trainer.fit(module, data, ckpt_path=resume.checkpoint(), weights_only=True)
        if not history.rows:
            raise InputError("No epoch was trained. Check the limits under trainer.")

        scores = {role: _predict(trainer, module, data, role) for role in data.held_out}
        assert module.card
        calibrations = module.card.calibrations
        predictions = scoring.prediction_table(data, scores, calibrations)
        trainer.save_checkpoint(folder.best, weights_only=True)
        write_csv(folder.predictions, predictions.assign(synthetic=job.synthetic))
        write_csv(folder.samples, data.samples.join(data.pack.noaa().table) if data.pack.has_noaa else data.samples)
        _write_history(job, history.rows, sync=True)
        result = Result(
            format_version=FORMAT_VERSION,
            **job.identity(),
            validation=scoring.scores_of("validation", predictions, calibrations),
            test=scoring.scores_of("test", predictions, calibrations),
            best_epoch=best.epoch if best.weights else len(history.rows) - 1,
            seconds=round(time.perf_counter() - started, 1),
            device=machine.name,
            frames=scoring.unusable_frames(data),
            fingerprints=job.fingerprints,
            wandb=asdict(job.wandb),
            files=folder.checksums(),
        )
        if job.spec.scenario == JOINT:
            result["flux_mae"] = scoring.flux_errors(predictions)
        wandb.log_result(wandb_view.summary(result), predictions, folder.best)
    result["wandb"]["problem"] = wandb.problem
    write_text(folder.result, to_json(result))


def load_data(job: Job) -> FlareDataModule:
    spec = job.spec
    data = FlareDataModule(
        job.data,
        spec.channels,
        spec.scenario,
        split=spec.split,
        fold=spec.fold,
        split_seed=spec.split_seed,
        protocol=spec.protocol,
        batch_size=spec.recipe.batch_size if spec.recipe else 2,
        seed=spec.seed,
        keep_roles=job.keep_roles,
    )
    if not data.fingerprints.items() <= job.fingerprints.items():
        raise InputError(f"The pack in {job.data} changed during the sweep. Run the command again.")
    return data


def build_module(job: Job, machine: Machine) -> FlareModule:
    spec = job.spec
    seed_generators(spec.seed)
    module = FlareModule(
        spec.channels,
        spec.scenario,
        spec.model.config,
        asdict(spec.recipe) if spec.recipe else None,
        loss=spec.loss or None,
        optimizer=spec.optimizer or None,
        scheduler=spec.scheduler or None,
        augment=spec.augment or None,
        darkening=spec.darkening,
        download=job.init_from is None,
    )
    if job.init_from:
        trust = [target.partition(".")[0] for target in parts.targets(spec.parts)]  # the config names this code itself
        start, module.card = checkpoint.load(job.init_from, trust)
        neural_part(module.network).start_from(neural_part(start))
    if job.compile and not spec.model.linear:  # in place, so that checkpoint keys stay the same
        module.network.compile(mode="reduce-overhead" if machine.device.type == "cuda" else None)
    return module


def build_trainer(job: Job, machine: Machine, history: History, callbacks: list[Callback]) -> Trainer:
    spec = job.spec
    own_callbacks = [parts.build(part) for part in spec.callbacks.values()]
    own_loggers = [parts.build(job.logger)] if job.logger else []
    arguments = {key: parts.build_nested(value) for key, value in spec.trainer.items()}
    if spec.model.linear:  # fitted as the Trainer sets it up
        arguments["limit_train_batches"] = 1
    return make_trainer(
        machine.device,
        machine.precision,
        max_epochs=spec.epochs,
        callbacks=[SeedEachEpoch(spec.seed), *own_callbacks, history, *callbacks],
        logger=[*own_loggers, history.logger],
        default_root_dir=job.folder.path,
        **arguments,
    )


def _keeps_best(job: Job) -> bool:
    recipe = job.spec.recipe
    return recipe is not None and (recipe.keep == "best_tss" or job.spec.protocol == "test_selected")


def _predict(trainer: Trainer, module: FlareModule, data: FlareDataModule, role: str) -> np.ndarray:
    batches = trainer.predict(module, data.in_order(role)) or []
    return torch.cat([batch["score"] for batch in batches]).double().numpy()  # type: ignore[call-overload]


def _write_history(job: Job, rows: list[Row], sync: bool = False) -> None:
    table = pd.DataFrame(rows).assign(monitored=job.spec.held_out[0], synthetic=job.synthetic)
    write_csv(job.folder.history, table, sync)


def _wandb_run(job: Job) -> WandbRun:
    return WandbRun(
        job.wandb,
        job.folder.path,
        unreachable=job.wandb_unreachable,
        name=job.name,
        group=f"{job.group_name} {job.group}",
        job_type="train",
        tags=wandb_view.tags(job.identity()),
        config=wandb_view.config(job.identity()),
    )
