"""An epoch beside plain PyTorch and stock Lightning, and what the two experiments cost."""

import json

import pandas as pd
import yaml

from benchmarks.measure import isolated
from flarebench.data.scenarios import STUDY_SCENARIOS, trains_on
from flarebench.models.settings import CONF

CHANNELS_AND_SEEDS = 10 * 5
PAPER_EPOCHS = 50
FULL_TRAINING_SAMPLES = 8336  # the study trains on all of them; a strict run on four fifths
SCENARIO_PASSES = 2  # each sample is in two of the study's three scenarios


def _measure(function, *arguments):
    from benchmarks import epochs  # only in the measuring process: it imports torch

    return getattr(epochs, function)(*arguments)


def _fast_run(bench, name):
    """Seconds per training sample of a whole `experiment=fast` run, from one of a single epoch."""
    bench.train(f"fast-{name}", "experiment=fast", "channel=94", "seed=0", f"model.name={name}", "epochs=1")
    (result,) = (bench.work / f"fast-{name}").rglob("result.json")
    epochs = yaml.safe_load((CONF / "recipe/fast.yaml").read_text())["epochs"]
    further = (epochs - 1) * pd.read_csv(result.with_name("history.csv")).seconds[0]
    flux = pd.read_csv(result.with_name("samples.csv")).query("role == 'train'").peak_flux
    assert sum(trains_on(scenario, flux).sum() for scenario in STUDY_SCENARIOS) == SCENARIO_PASSES * len(flux)
    return (json.loads(result.read_text())["seconds"] + further) / len(flux)


def report(bench):
    totals = dict.fromkeys(("plain", "paper", "fast"), 0.0)
    for name in bench.networks:
        plain, stock = (isolated(_measure, "baseline", bench, name, contender) for contender in ("plain", "stock"))
        ours, shares, device = isolated(_measure, "ours", bench, name)
        yield (
            f"{name} ({device}): {plain / ours:.2f}× plain, {stock / ours:.2f}× stock; samples/s "
            f"{1 / plain:.1f} plain, {1 / stock:.1f} stock, {1 / ours:.1f} ours"
        )
        if device.startswith("cpu"):  # a GPU works while the clock is in another phase
            yield f"  outside the network: batches {shares['batches']:.1%}, checkpoint {shares['checkpoint']:.1%}"
            if name == bench.networks[0]:
                yield f"  with precision=32: {plain / isolated(_measure, 'ours', bench, name, '32')[0]:.2f}× plain"
        else:
            yield f"  with compile=true: {plain / isolated(_measure, 'ours', bench, name, 'auto', True)[0]:.2f}× plain"
        totals["plain"] += plain * PAPER_EPOCHS * SCENARIO_PASSES
        totals["paper"] += ours * PAPER_EPOCHS * SCENARIO_PASSES
        totals["fast"] += _fast_run(bench, name)
    yield f"experiment=fast: {totals['plain'] / totals['fast']:.0f}× less time than plain with the study's recipe"
    hours = {key: value * FULL_TRAINING_SAMPLES * CHANNELS_AND_SEEDS / 3600 for key, value in totals.items()}
    yield "projected to the full dataset, one job at a time: " + ", ".join(f"{k} {v:.1f} h" for k, v in hours.items())
