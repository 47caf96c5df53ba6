"""Gini averaged over the study's three scenarios, from cross-validated runs, with paired 95% intervals.

The report ranks each scenario apart. This gives the single figure that recipes and forecasters are judged by.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from data_prep.pack import Pack
from flarebench.data.scenarios import SCENARIOS, STUDY_SCENARIOS
from flarebench.forecasting import Forecaster
from flarebench.reporting.cohorts import grouped, read_cohorts
from flarebench.verification import skill
from flarebench.verification.bootstrap import Estimate, RegionBootstrap
from flarebench.verification.forecasts import with_interval


def rows_tested(runs):
    return pd.concat(run.predictions.query("split == 'test'").assign(seed=run.result["seed"]) for run in runs)


def mean_gini(cells, weights):
    return np.mean([skill.gini(y, p, None if weights is None else weights[rows]) for y, p, rows in cells], axis=0)


def compare(cohort, against, folds, channels):
    """With `channels`, each model is averaged over them too."""
    groups = [group for group in cohort.groups if not channels or group["channel"] in channels]
    tables = {}
    for same in grouped(groups, lambda group: group.model if channels else group.name):
        runs = [[run for run in group.runs if run.result["fold"] in folds] for group in same]
        if all(len({run.result["fold"] for run in some}) == len(folds) for some in runs):
            rows = pd.concat(rows_tested(some).assign(channel=g["channel"]) for g, some in zip(same, runs, strict=True))
            tables[same[0].model if channels else same[0].name] = rows[rows.scenario.isin(STUDY_SCENARIOS)]
    samples = tables[against].drop_duplicates("id").set_index("id")
    bootstrap = RegionBootstrap(samples.peak_flux >= 1e-5, samples.region)
    statistics = {
        name: partial(
            mean_gini,
            [
                (c.label, c.probability, samples.index.get_indexer(c.id))
                for _, c in rows.groupby(["scenario", "channel", "seed"])
            ],
        )
        for name, rows in tables.items()
    }
    found = dict(zip(statistics, bootstrap.estimate(list(statistics.values())), strict=True))
    print(f"{cohort.title}: {len(samples)} samples, {bootstrap.positive_regions} regions with an M flare")
    for name, estimate in sorted(found.items(), key=lambda item: -item[1].value):
        gap = Estimate(estimate.value - found[against].value, estimate.replicates - found[against].replicates)
        each = tables[name].groupby(["scenario", "channel", "seed"])[["label", "probability"]]
        each = each.apply(lambda c: float(skill.gini(c.label, c.probability))).groupby("scenario").mean()
        print(
            f"  {name:52} {' '.join(f'{each[s]:.2f}' for s in STUDY_SCENARIOS)}  "
            f"mean {with_interval(estimate.value, *bootstrap.interval(estimate), 3)}  "
            f"gap {with_interval(gap.value, *bootstrap.interval(gap, bounded=False), 3)}"
        )


def degrade(group, pack):
    """Score a joint group's test samples again with parts of the input hidden."""
    models = [(Forecaster.load(run.folder.best), rows_tested([run]).id.unique()) for run in group.runs]
    channels = models[0][0].channels
    hidden = {"nothing": np.s_[:, :0], "the last frame": np.s_[:, :, 3], "all but the last frame": np.s_[:, :, :3]}
    hidden |= {name: np.s_[:, k] for k, name in enumerate(channels)}
    hidden |= {"all of AIA": np.s_[:, [k for k, name in enumerate(channels) if name.isdigit()]]}
    rows, scores = [], {name: [] for name in hidden}
    for model, ids in models:
        rows.append(np.flatnonzero(pack.samples.id.isin(ids)))
        images = torch.tensor(np.stack([pack.channel(name).images(rows[-1]) for name in channels], axis=1))
        for name, part in hidden.items():
            usable = torch.tensor(np.stack([pack.channel(c).usable[rows[-1]] for c in channels], axis=1))
            usable[part] = False
            scores[name] += map(model.scores, images.split(16), usable.split(16))
    flux = pack.samples.peak_flux.to_numpy()[np.concatenate(rows)]
    print(f"{group.name}, mean Gini of the raw scores when hiding:")
    for name, parts in scores.items():
        score, asked = torch.cat(parts).numpy(), [SCENARIOS[s] for s in STUDY_SCENARIOS]
        ginis = [skill.gini(s.labels(flux)[s.includes(flux)], score[s.includes(flux)]) for s in asked]
        print(f"  {name:24} {np.mean(ginis):.3f}")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.skill", description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--against", help="the model that gaps are measured from, as the report names it")
    parser.add_argument("--folds", type=int, nargs="+", default=range(5))
    parser.add_argument("--channels", nargs="+", help="average over these, and name models without a channel")
    parser.add_argument("--hide", type=Path, metavar="PACK", help="also hide frames and channels from fused models")
    args = parser.parse_args()
    for cohort in read_cohorts(args.runs)[0]:
        if args.against:
            compare(cohort, args.against, args.folds, args.channels)
        for group in cohort.groups if args.hide else []:
            if "+" in group["channel"] and group["scenario"] == "joint":
                degrade(group, Pack(args.hide))


if __name__ == "__main__":
    main()
