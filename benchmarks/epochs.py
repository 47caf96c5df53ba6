"""One epoch of the study's recipe with its validation, for each contender, after a short one to warm up."""

import numpy as np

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
from flarebench.training.trainer import quiet_lightning

WARM_UP_SAMPLES = 48


def _job(bench, name, precision="auto", compile=False):
    spec = Spec("94", "c_plus", Model(name), Recipe.from_config("paper"), epochs=1, precision=precision)
    return Planner().plan(spec, bench.pack, bench.work / "epoch", compile=compile)


def _weakest_to_strongest(rows, flux, count):
    """Up to `count` rows, evenly by flux, as calibration needs both classes."""
    ranks = np.linspace(0, len(rows) - 1, count).astype(int)
    return np.unique(rows[np.argsort(flux[rows])][ranks])


def _rounds(bench, data):
    """Narrow `data` to the warm-up's samples, then to the timed ones; a fifth of each is validation."""
    rows, flux = dict(data.rows), data.samples.peak_flux.to_numpy()
    for count in (WARM_UP_SAMPLES, min(bench.samples, len(rows["train"])) // 16 * 16):
        data.rows["train"] = _weakest_to_strongest(rows["train"], flux, count)
        data.rows["validation"] = _weakest_to_strongest(rows["validation"], flux, count // 4)
        yield len(data.rows["train"])


def baseline(bench, name, contender):
    """Seconds per training sample."""
    data, net = load_data(_job(bench, name)), plain.network(name)
    for count in _rounds(bench, data):
        loaders = [plain.preloaded(bench.source, data.samples.iloc[data.rows[r]]) for r in ("train", "validation")]
        seconds = timed(getattr(plain, f"{contender}_epoch"), net, *loaders) / count
    return seconds


@quiet_lightning()
def ours(bench, name, precision="auto", compile=False):
    """Seconds per training sample, with reading it, and what it ran on."""
    job = _job(bench, name, precision, compile)
    machine = claim_machine(job, cores(), None)
    data, module = load_data(job), build_module(job, machine)
    for count in _rounds(bench, data):
        history = History()
        build_trainer(job, machine, history, [KeepBest()]).fit(module, data)
        seconds = history.rows[0]["seconds"] / count
    return seconds, f"{machine.name}, precision {machine.precision}"
