"""One job, from its pack to its finished folder."""

import math
import os
import platform
import time
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml

from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import write_csv, write_text
from flarebench.data.module import FlareData
from flarebench.models import checkpoint, hardware
from flarebench.models.module import FlareModule
from flarebench.models.planes import frame_brightness
from flarebench.runs.epochs import History, Record, run_epochs
from flarebench.runs.folder import FORMAT_VERSION, to_json
from flarebench.runs.job import Job
from flarebench.runs.scoring import evaluate, unusable_frames
from flarebench.runs.tracking import Mirror

PACKAGES = ("flarebench", "torch", "pytorch-lightning", "timm", "numpy")
VERSIONS = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
BRIGHTNESS_SAMPLES = 1024


def fit(job: Job, threads: int) -> None:
    """Train `job`, or go on with it. The caller holds the folder's lock."""
    spec, folder, device, started = job.spec, job.folder, hardware.default_device(), time.perf_counter()
    bf16 = spec.recipe is not None and hardware.uses_bf16(spec.precision, device)
    if folder.last.exists() and folder.config.exists():  # sums depend on the number of threads
        begun_with = yaml.safe_load(folder.config.read_text(encoding="utf-8"))["used"]["threads"]
        threads = begun_with if begun_with <= (os.cpu_count() or 1) else threads
    torch.set_num_threads(threads)
    hardware.tune_process(device)
    precision = "bf16" if bf16 else "32"
    used = {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "precision": precision,
        "threads": threads,
        "versions": VERSIONS,
    }
    write_text(folder.config, yaml.safe_dump(_config(job) | {"used": used}, sort_keys=False, allow_unicode=True))

    data = load_data(job)
    data.serve(device)
    module, parent = build_module(job, data, device, bf16)
    keep_best = spec.recipe is not None and (spec.recipe.keep == "best_tss" or spec.selects_on == "test")
    flat = pd.json_normalize(_identity(job) | {"settings": asdict(spec)}).iloc[0].to_dict()
    group = f"{job.group_name} {job.group}"
    with Mirror(job.wandb, folder.path, name=job.name, group=group, job_type="train", config=flat) as mirror:

        def on_epoch(history: History) -> None:
            table = pd.DataFrame(history).assign(monitored=spec.selects_on, synthetic=job.synthetic)
            write_csv(folder.history, table, sync=len(history) == spec.epochs)
            mirror.log_history(history)

        record = Record(folder.last, keep_best, on_epoch)
        run_epochs(module, data, spec.epochs, record)
        on_epoch(record.history)
        calibrations, predictions, scores = evaluate(module.network, data, spec)
        card = checkpoint.Card(
            scenario=spec.scenario,
            protocol=spec.protocol,
            synthetic=job.synthetic,
            precision=precision,
            calibrations=calibrations,
            brightness=_brightness(data, spec.channels),
            trained_on=sorted({*data.regions("train"), *(parent.trained_on if parent else ())}),
            selected_on=sorted({*data.regions(spec.selects_on), *(parent.selected_on if parent else ())}),
        )
        checkpoint.save(folder.best, module.network, dict(module.hparams), card, record.best_epoch)
        write_csv(folder.predictions, predictions.assign(synthetic=job.synthetic))
        write_csv(folder.samples, data.samples)
        result = {"format_version": FORMAT_VERSION} | _identity(job) | scores | {"best_epoch": record.best_epoch}
        mirror.log_result(result, predictions)
    result |= {
        "seconds": round(time.perf_counter() - started, 1),
        "device": used["device"],
        "frames": unusable_frames(data),
        "settings": asdict(spec),
        "fingerprints": job.fingerprints,
        "wandb": asdict(job.wandb) | {"problem": mirror.problem},
    }
    write_text(folder.result, to_json(result))


def load_data(job: Job) -> FlareData:
    spec, pack = job.spec, Pack(job.data)
    for name in spec.channels:
        if pack.fingerprint != job.fingerprints["table"] or pack.channel(name).fingerprint != job.fingerprints[name]:
            raise InputError(f"The pack in {job.data} changed during the sweep. Run the command again.")
        pack.channel(name).verify_pixels()
    batch_size = spec.recipe.batch_size if spec.recipe else 16
    return FlareData(
        pack,
        spec.channels,
        spec.scenario,
        spec.split,
        spec.fold,
        spec.split_seed,
        batch_size,
        spec.seed,
        spec.selects_on,
    )


def build_module(
    job: Job, data: FlareData, device: torch.device, bf16: bool
) -> tuple[FlareModule, checkpoint.Card | None]:
    """The module ready to train, and the card of the checkpoint that it starts from."""
    spec, parent = job.spec, None
    torch.manual_seed(spec.seed)
    recipe, download = asdict(spec.recipe) if spec.recipe else None, job.init_from is None
    module = FlareModule(list(spec.channels), spec.scenario, asdict(spec.model), recipe, spec.seed, download)
    cnn = module.network.cnn
    if job.init_from and cnn:
        start, parent = checkpoint.load(job.init_from)
        assert start.cnn
        cnn.start_from(start.cnn)
    module.to(device).network.place(device, bf16)
    module.fit_to_training_data(data)
    if job.compile and cnn:  # in place, so that checkpoint keys stay the same
        cnn.backbone.compile(mode="reduce-overhead" if device.type == "cuda" else None)
    return module, parent


def _identity(job: Job) -> dict[str, Any]:
    spec = job.spec
    names = {"model": spec.model.name, "recipe": spec.recipe.name if spec.recipe else None}
    return {"group": job.group} | asdict(spec) | names | {"synthetic": job.synthetic}


def _config(job: Job) -> dict[str, Any]:
    return asdict(job.spec) | {
        "data": str(job.data),
        "init_from": job.init_from and str(job.init_from),
        "compile": job.compile,
        "wandb": asdict(job.wandb),
        "group": job.group,
        "synthetic": job.synthetic,
    }


def _brightness(data: FlareData, names: tuple[str, ...]) -> dict[str, list[float]]:
    rows = data.rows["train"]
    batches = data.in_order(rows[:: math.ceil(len(rows) / BRIGHTNESS_SAMPLES)])
    means = np.concatenate([frame_brightness(batch.images, batch.usable) for batch in batches])
    low, high = np.nan_to_num(means, nan=255).min(axis=(0, 2)), np.nan_to_num(means).max(axis=(0, 2))
    return {name: [float(low[k]), float(high[k])] for k, name in enumerate(names)}
