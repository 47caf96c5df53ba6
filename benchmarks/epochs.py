"""One epoch of the study's recipe with its validation, for each contender, after a short one to warm up."""

import time
from collections import Counter

import torch
import yaml
from pytorch_lightning import Callback

from benchmarks import plain
from benchmarks.measure import timed
from data_prep.plumbing.parallel import cores
from flarebench.config.schema import CONF
from flarebench.models import hardware
from flarebench.models.settings import Model, Recipe
from flarebench.runs.epochs import Record, run_epochs
from flarebench.runs.fit import build_module, load_data
from flarebench.runs.job import Planner
from flarebench.runs.spec import Spec

WARM_UP_SAMPLES = 48


def _job(bench, name, compile=False):
    recipe = Recipe(**yaml.safe_load((CONF / "recipe/paper.yaml").read_text())["recipe"])
    spec = Spec("94", "m_plus", Model(name), recipe, epochs=1)
    return Planner().plan(spec, bench.pack, bench.work / "epoch", compile=compile)


def _rounds(bench, data):
    """Narrow `data` to the warm-up's samples, then to the timed ones; a fifth of each is validation."""
    rows = dict(data.rows)
    for count in (WARM_UP_SAMPLES, min(bench.samples, len(rows["train"])) // 16 * 16):
        data.rows |= {"train": rows["train"][:count], "validation": rows["validation"][: count // 4]}
        yield count


def baseline(bench, name, contender):
    """Seconds per training sample."""
    data, net = load_data(_job(bench, name)), plain.network(name)
    for count in _rounds(bench, data):
        loaders = [
            plain.loader(bench.source, data.samples.iloc[data.rows[r]], r == "train") for r in ("train", "validation")
        ]
        seconds = timed(getattr(plain, f"{contender}_epoch"), net, *loaders) / count
    return seconds


class Clock(Callback):
    """Books all time to the phase that it was spent in."""

    def __init__(self, planes):
        self.spent, self.phase, self.since = Counter(), None, 0.0
        self.hooks = [
            planes.register_forward_pre_hook(lambda *_: self.enter("batches")),
            planes.register_forward_hook(lambda *_: self.enter("network")),
        ]

    def enter(self, phase):
        now = time.perf_counter()
        self.spent[self.phase] += now - self.since
        self.phase, self.since = phase, now

    def outside_network(self, *_):
        self.enter("batches")

    on_train_epoch_start = on_train_batch_end = on_validation_batch_end = outside_network

    def on_train_epoch_end(self, *_):
        self.enter("checkpoint")


def ours(bench, name, precision="auto", compile=False):
    """Seconds per training sample, the shares of the epoch's phases, and what it ran on."""
    job, device = _job(bench, name, compile), hardware.default_device()
    torch.set_num_threads(cores())
    hardware.tune_process(device)
    data, bf16 = load_data(job), hardware.uses_bf16(precision, device)
    data.serve(device)
    module, _ = build_module(job, data, device, bf16)
    for count in _rounds(bench, data):
        clock = Clock(module.network.cnn.planes)
        run_epochs(module, data, 1, Record(job.folder.last, True, lambda _, c=clock: c.enter(None)), (clock,))
        job.folder.last.unlink()
        for hook in clock.hooks:
            hook.remove()
        del clock.spent[None]
        seconds = clock.spent.total() / count
    shares = {phase: spent / clock.spent.total() for phase, spent in clock.spent.items()}
    hardware_name = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    return seconds, shares, f"{hardware_name}, {'bf16' if bf16 else 'fp32'}"
