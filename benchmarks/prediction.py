"""Forecasting a thousand samples beside a plain fp32 loop, and one from a cold start."""

import pandas as pd

from benchmarks.full_size import linked_tree
from benchmarks.measure import command, isolated, timed
from data_prep.pack import Pack

SAMPLES = 1000


def _plain(tree, samples, name):
    from benchmarks import plain

    net = plain.network(name)
    plain.forward(net, plain.loader(tree, samples[:32]))
    return timed(plain.forward, net, plain.loader(tree, samples))


def _ours(tree, checkpoint, warm_up):
    from flarebench.forecasting import Forecaster

    model = Forecaster.load(checkpoint)
    model.forecast(warm_up)
    return timed(model.forecast, tree)


def report(bench):
    real = Pack(bench.pack).samples
    samples = pd.concat([real] * (SAMPLES // len(real) + 1), ignore_index=True)[:SAMPLES]
    samples["id"] = samples.region + "_" + samples.index.astype(str)
    tree, out = linked_tree(bench, samples, bench.work / "thousand"), bench.work / "forecasts.csv"
    sample = next(tree.glob("*/*/*"))
    for name in bench.networks:
        whole_frames = ["recipe.crop=256", "epochs=1", "+trainer.limit_train_batches=2"]  # the plain loop's work
        bench.train(f"predict-{name}", "channel=94", "scenario=m_vs_c", f"model.name={name}", *whole_frames)
        (checkpoint,) = (bench.work / f"predict-{name}").rglob("best.ckpt")
        plain, ours = isolated(_plain, tree, samples, name), isolated(_ours, tree, checkpoint, sample)
        cold = command("flarebench.predict", checkpoint, sample, "--out", out)
        yield f"predict, {name}: {plain / ours:.2f}× plain ({SAMPLES / ours:.0f} samples/s); one, cold: {cold}"
