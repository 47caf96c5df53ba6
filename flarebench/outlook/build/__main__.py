"""Build a model like the one that ships: train experiment=operational, and fit it to the Sun's own event rate."""

import argparse
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd
import torch

from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError, short_errors
from data_prep.plumbing.files import user_path
from data_prep.plumbing.outputs import Outputs
from data_prep.sun.regions import open_reports
from flarebench.forecasting import Forecaster
from flarebench.models import checkpoint
from flarebench.models.card import ModelCard
from flarebench.outlook.build.images import fit_term, out_of_fold_evidence, verify_term
from flarebench.outlook.build.years import verify_years
from flarebench.outlook.classes import SCENARIOS
from flarebench.outlook.reports_model import ReportsModel
from flarebench.outlook.weights import WEIGHTS, Weights
from flarebench.outlook.windows import add_listing_features, describe_windows
from flarebench.runs.ensemble import finished_groups
from flarebench.runs.folder import find_runs

EVERY = "6h"  # a summary ages through the day, so windows open at four hours of it
KEPT = ("hyper_parameters", "state_dict", "pytorch-lightning_version")  # of a checkpoint


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.outlook.build", description=__doc__)
    parser.add_argument("pack", type=user_path, help="with the experiment's channels and noaa")
    parser.add_argument("overrides", nargs="*", help="for flarebench.train, such as epochs=30")
    parser.add_argument("--noaa", required=True, help="NOAA's daily reports: a folder, a URL, or download")
    parser.add_argument("--years", type=int, nargs=2, default=[2012, 2019], help="the first and last of the reports")
    parser.add_argument("--raw", type=user_path, default="data/raw", help="keeps downloads (default: %(default)s)")
    parser.add_argument("--runs", type=user_path, default="multirun/outlook", help="default: %(default)s")
    parser.add_argument("--out", required=True, type=user_path, help="a folder, for flarebench.forecast --model")
    args = parser.parse_intermixed_args(argv)
    first, last = args.years
    if not 2002 < first < last <= datetime.now().year:
        raise InputError("--years needs two years from 2003 to the present, the earlier first, as in 2012 2019.")
    outputs, pack = Outputs(args.out, "build"), Pack(args.pack)
    outputs.claim(args.out / WEIGHTS, *args.out.glob("fold*.ckpt"))

    times = list(pd.date_range(datetime(first, 1, 1), datetime(last + 1, 1, 1), freq=EVERY, inclusive="left"))
    reports = open_reports(args.noaa, times, args.raw)
    windows = describe_windows(reports, times)
    reports_model = ReportsModel.fit(windows)

    _train(args.pack, args.runs, args.overrides)
    runs, *others = finished_groups(find_runs(args.runs)).values()
    if others:
        raise InputError(f"{args.runs} also holds another model's runs. Give a new folder as --runs.")
    ensemble = Forecaster.load(args.runs)
    samples = out_of_fold_evidence(pack, runs).rename(columns={"end": "time"})
    samples[SCENARIOS] = reports_model.regions(add_listing_features(samples.join(pack.noaa().table)))

    names = [f"fold{k}.ckpt" for k in range(len(runs))]
    for name, run in zip(names, runs, strict=True):
        _write_weights_only(run.folder.best, ensemble.card, outputs, args.out / name)
    synthetic, channels = ensemble.card.synthetic or reports.synthetic, list(ensemble.networks[0].image_channels)
    weights = Weights(args.years, synthetic, names, channels, fit_term(samples), reports_model)
    outputs.write_text(args.out / WEIGHTS, weights.text())
    print(f"\nFrom the reports, with each year held out:\n{verify_years(windows).to_string(index=False)}")
    print(f"\nWith images, on regions held out:\n{verify_term(samples).to_string(index=False)}")
    print(f"\nWrote the model to {args.out}")


def _train(pack: Path, runs: Path, overrides: list[str]) -> None:
    settings = ["experiment=operational", "precision=32", "wandb.mode=disabled", f"data={pack}", f"out={runs}"]
    if subprocess.run([sys.executable, "-m", "flarebench.train", "-m", *settings, *overrides]).returncode:
        raise InputError("Training failed, as it says above. Mend that, and run this command again.")


def _write_weights_only(source: Path, card: ModelCard, outputs: Outputs, path: Path) -> None:
    state = {key: value for key, value in checkpoint.read(source).items() if key in KEPT}
    checkpoint.write_card(state, replace(card, roles={}))
    with outputs.writing(path) as partial, partial.open("wb") as file:
        torch.save(state, file)


if __name__ == "__main__":
    main()
