"""One epoch of the study's recipe with its validation, for each contender, after a short one to warm up."""

import time
from collections import Counter

from pytorch_lightning import Callback

from benchmarks import plain
from benchmarks.measure import timed
from data_prep.plumbing.parallel import cores
from flarebench.models.settings import Model, Recipe
from flarebench.runs.fit import build_module, build_trainer, load_data
from flarebench.runs.job import Planner
from flarebench.runs.machine import claim_machine
from flarebench.runs.spec import Spec
from flarebench.training.history import History
from flarebench.training.keep_best import KeepBest
from flarebench.training.resume import Resume
from flarebench.training.trainer import quiet_lightning

WARM_UP_SAMPLES = 48


def _job(bench, name, precision="auto", compile=False):
    spec = Spec("94", "m_plus", Model(name), Recipe.from_config("paper"), epochs=1, precision=precision)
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

    def __init__(self, preprocess):
        self.spent, self.phase, self.since = Counter(), None, 0.0
        self.hooks = [
            preprocess.register_forward_pre_hook(lambda *_: self.enter("batches")),
            preprocess.register_forward_hook(lambda *_: self.enter("network")),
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


class Stop(Resume):
    """Ends the clock once the epoch's checkpoint is written."""

    def __init__(self, path, clock):
        super().__init__(path)
        self.clock = clock

    def on_train_epoch_end(self, *arguments):
        super().on_train_epoch_end(*arguments)
        self.clock.enter(None)


@quiet_lightning()
def ours(bench, name, precision="auto", compile=False):
    """Seconds per training sample, the shares of the epoch's phases, and what it ran on."""
    job = _job(bench, name, precision, compile)
    machine = claim_machine(job, cores(), None)
    data, module = load_data(job), build_module(job, machine)
    for count in _rounds(bench, data):
        clock = Clock(module.network.preprocess)
        build_trainer(job, machine, History(), [clock, KeepBest(), Stop(job.folder.last, clock)]).fit(module, data)
        job.folder.last.unlink()
        for hook in clock.hooks:
            hook.remove()
        del clock.spent[None]
        seconds = clock.spent.total() / count
    shares = {phase: spent / clock.spent.total() for phase, spent in clock.spent.items()}
    return seconds, shares, f"{machine.name}, precision {machine.precision}"
