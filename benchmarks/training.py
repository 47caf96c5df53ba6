"""An epoch beside plain PyTorch and stock Lightning, and what the two experiments cost."""

import pandas as pd

from benchmarks.measure import isolated
from flarebench.data.scenarios import STUDY_SCENARIOS, trains_on

CHANNELS_AND_SEEDS = 10 * 5
PAPER_EPOCHS = 50
FULL_TRAINING_SAMPLES = 8336  # the study trains on all of them; a strict run on four fifths
SCENARIO_PASSES = 2  # each sample is in two of the study's three scenarios


def _measure(function, *arguments):
    from benchmarks import epochs  # only in the measuring process: it imports torch

    return getattr(epochs, function)(*arguments)


def _fast_sweep(bench):
    """Seconds per training sample of the whole command, from its start to its exit, for one run of each network."""
    cost = bench.train("fast", "experiment=fast", "channel=94", "seed=0", f"model.name={','.join(bench.networks)}")
    flux = pd.read_csv(next((bench.work / "fast").rglob("samples.csv"))).query("role == 'train'").peak_flux
    assert sum(trains_on(scenario, flux).sum() for scenario in STUDY_SCENARIOS) == SCENARIO_PASSES * len(flux)
    return cost.seconds / len(flux)


def report(bench):
    totals = {"plain": 0.0, "paper": 0.0, "fast": _fast_sweep(bench)}
    for name in bench.networks:
        plain, stock = (isolated(_measure, "baseline", bench, name, contender) for contender in ("plain", "stock"))
        ours, device = isolated(_measure, "ours", bench, name)
        yield (
            f"{name} ({device}): {plain / ours:.2f}× plain, {stock / ours:.2f}× stock; samples/s "
            f"{1 / plain:.1f} plain, {1 / stock:.1f} stock, {1 / ours:.1f} ours"
        )
        if not device.startswith("cpu"):
            yield f"  with compile=true: {plain / isolated(_measure, 'ours', bench, name, 'auto', True)[0]:.2f}× plain"
        elif name == bench.networks[0]:
            yield f"  with precision=32: {plain / isolated(_measure, 'ours', bench, name, '32')[0]:.2f}× plain"
        totals["plain"] += plain * PAPER_EPOCHS * SCENARIO_PASSES
        totals["paper"] += ours * PAPER_EPOCHS * SCENARIO_PASSES
    yield f"experiment=fast: {totals['plain'] / totals['fast']:.0f}× less time than plain with the study's recipe"
    hours = {key: value * FULL_TRAINING_SAMPLES * CHANNELS_AND_SEEDS / 3600 for key, value in totals.items()}
    yield "projected to the full dataset, one job at a time: " + ", ".join(f"{k} {v:.1f} h" for k, v in hours.items())
