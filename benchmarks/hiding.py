"""How much skill a cross-validated joint model keeps when parts of its input are hidden."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from flarebench import FlareDataModule, Forecaster
from flarebench.data.batches import OMITTED
from flarebench.runs.ensemble import finished_groups
from flarebench.runs.folder import find_runs
from flarebench.verification.skill import gini


def ways_to_hide(channels):
    ways = {"nothing": np.s_[:, :0], "the last frame": np.s_[:, :, 3], "all but the last frame": np.s_[:, :, :3]}
    ways |= {name: np.s_[:, k] for k, name in enumerate(channels)}
    ways |= {f"{a} and {b}": np.s_[:, [i, k]] for i, a in enumerate(channels) for k, b in enumerate(channels) if i < k}
    return ways | {"all images": np.s_[:]}


def mean_ginis(runs, pack):
    """Of the raw scores, over the study's three scenarios."""
    scores, labels = defaultdict(list), []
    for run in runs:
        model, deal = Forecaster.load(run.folder.best), (run.result["fold"], run.result["split_seed"])
        for batch in FlareDataModule(pack, model.channels, "joint", "cv", *deal).test_dataloader():
            labels.append(batch.labels)
            for name, hidden in ways_to_hide(model.networks[0].image_channels).items():
                usable = batch.usable.clone()
                usable[hidden] = False
                scores[name].append(model.scores(batch.inputs._replace(usable=usable)))
    scores, labels = pd.DataFrame({name: np.concatenate(parts) for name, parts in scores.items()}), np.vstack(labels)
    return scores.apply(lambda score: np.mean([gini(y[y != OMITTED], score[y != OMITTED]) for y in labels.T]))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hiding", description=__doc__)
    parser.add_argument("runs", type=Path, help="trained with split=cv and scenario=joint")
    parser.add_argument("pack", type=Path)
    args = parser.parse_args()
    for runs in finished_groups(find_runs(args.runs)).values():
        print(runs[0].result["channel"], runs[0].result["model"])
        print(mean_ginis(runs, args.pack).round(3).to_string())


if __name__ == "__main__":
    main()
