"""Running the real commands, and reading what they write."""

import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from data_prep.pack import Pack
from flarebench.data.batches import Inputs
from flarebench.models.settings import Model, Recipe
from flarebench.runs.attempt import train
from flarebench.runs.job import Planner
from flarebench.runs.spec import Spec
from flarebench.training.tracking import Tracking

REPO = Path(__file__).parents[1]
SMALL = ["epochs=2", "recipe.image_size=32"]


def command(module, *arguments):
    return [sys.executable, "-m", module, *map(str, arguments)]


def run(module, *arguments, ok=True, cwd=None, env=None):
    done = subprocess.run(
        command(module, *arguments), capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {})
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refused(main, *arguments):
    """The message with which a command's `main` exits."""
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert str(stop.value.code).startswith("error: ")
    return stop.value.code


def unwrapped(text):
    """Where a line is broken depends on the length of the paths in it."""
    return " ".join(text.split())


def recipe(**changes):
    values = {"name": "fast", "optimizer": "adamw", "schedule": "one_cycle", "lr": 1e-3, "weight_decay": 0.05}
    return Recipe(**values | {"batch_size": 16, "image_size": 32, "keep": "best_tss", "flips": True} | changes)


def plan(pack, out, model="resnet18", init_from=None, wandb="disabled", target=None, **changes):
    values = {
        "channel": "94",
        "scenario": "m_vs_0",
        "model": Model(model, target=target),
        "recipe": recipe(),
        "epochs": 2,
    }
    return Planner().plan(Spec(**values | changes), pack, out, init_from, wandb=Tracking(wandb))


def trained(*arguments, **changes):
    job = plan(*arguments, **changes)
    train(job, threads=1, device="cpu")
    return job.folder


def inputs_of(pack, *channels, count=40):
    files = [Pack(pack).channel(name) for name in channels]
    images = np.stack([file.images(slice(count)) for file in files], axis=1)
    return inputs(torch.tensor(images), torch.tensor(np.stack([file.usable[:count] for file in files], axis=1)))


def inputs(images, usable, day=16000):
    return Inputs(images, usable, torch.full((len(images),), day), torch.empty(len(images), 0))


def results(out):
    return {path.parent: json.loads(path.read_text()) for path in sorted(Path(out).rglob("result.json"))}


def read_csv(path):
    return pd.read_csv(path, dtype={"id": str, "region": str, "channel": str})


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


def wandb_records(folder):
    """The records of the one offline run under `folder`, by kind."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    data, at, message, records = path.read_bytes(), 7, b"", {}
    while at + 7 <= len(data):
        if (left := 32768 - at % 32768) < 7:
            at += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        message += data[at + 7 : at + 7 + length]
        at += 7 + length
        if kind in (1, 4):  # whole, or a last part
            record, message = Record.FromString(message), b""
            name = record.WhichOneof("record_type")
            records.setdefault(name, []).append(getattr(record, name))
    return records


def wandb_values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
