"""All that a full-size run of 50 epochs costs beside its network. No GPU can make a run faster than this."""

import logging
import warnings
from dataclasses import replace

import numpy as np

from benchmarks.full_size import full_tree
from benchmarks.measure import command, isolated, timed
from data_prep.pack import Pack

EPOCHS = 50
NO_ARITHMETIC = ["+model._target_=benchmarks.stub.Stub", "recipe.crop=32", "precision=32", "gpus=0"]


def _parts(pack):
    """Seconds to read a run's pixels, and for Lightning to take as many steps with nothing in them."""
    import pytorch_lightning as pl
    import torch

    from benchmarks.stub import Idle
    from flarebench import FlareDataModule
    from flarebench.training.hardware import tune_process

    data, channel = FlareDataModule(pack, "94", "m_vs_0"), Pack(pack).channel("94")
    order = [np.random.default_rng(0).permutation(data.rows[role]) for role in ("train", "validation")]
    batches = [np.array_split(rows, np.ceil(len(rows) / 16)) for rows in order]
    tune_process(torch.device("cpu"))
    reading = timed(lambda: [len(channel.images(np.sort(rows))) for part in batches for rows in part])

    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        trainer = pl.Trainer(accelerator="cpu", max_epochs=EPOCHS, barebones=True)
        loaders = (torch.utils.data.DataLoader(torch.ones(len(part)), batch_size=None) for part in batches)
        stepping = timed(trainer.fit, Idle(), *loaders)
    return reading * EPOCHS, stepping, sum(map(len, batches)) * EPOCHS


def report(bench):
    if bench.labels is None:
        yield "floor: skipped, for want of --labels"
        return
    full = replace(bench, pack=bench.work / "floor-pack")
    command("data_prep", full_tree(bench), "--out", full.pack, "--channels", "94")
    whole = full.train("floor", "channel=94", "recipe=paper", f"epochs={EPOCHS}", *NO_ARITHMETIC).seconds
    reading, stepping, steps = isolated(_parts, full.pack)
    yield (
        f"floor, {steps} steps: {whole - reading:.1f} s beyond {reading:.1f} s of reading pixels, "
        f"{(whole - reading) / stepping:.2f}× Lightning's empty loop ({stepping:.1f} s)"
    )
