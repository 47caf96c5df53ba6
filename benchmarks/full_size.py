"""Time and memory at the full dataset's size. Its images are repeats and its scores noise: there is no skill here."""

import itertools
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.measure import command
from data_prep.channels import CHANNELS
from data_prep.pack import Pack
from data_prep.samples import read_meta_data
from data_prep.sources.steps import frame_name
from flarebench.data.scenarios import STUDY_SCENARIOS
from flarebench.runs.folder import RunFolder


def linked_tree(bench, samples, root):
    """A dataset of `samples`, whose frames link to the source's in turn."""
    donors = []
    for row in Pack(bench.pack).samples.itertuples():
        files = (bench.source / row.split / row.id.replace("_", "/", 1)).glob("*.jpg")
        donors.append([(f, pd.to_datetime(f.name[:17], format="%Y-%m-%dT%H%M%S") - row.start) for f in files])
    for row, donor in zip(samples.itertuples(), itertools.cycle(donors)):
        folder = root / row.split / row.id.replace("_", "/", 1)
        folder.mkdir(parents=True)
        for file, since in donor:
            (folder / frame_name(row.start + since, file.stem[19:])).symlink_to(file)
    for split, part in samples.groupby("split"):
        part[["id", "start", "end", "peak_flux"]].to_csv(root / split / "meta_data.csv", index=False)
    return root


def _grid_of_runs(templates, out):
    """450 run folders, each a real one of its scenario with other scores."""
    rng = np.random.default_rng(0)
    for path in templates.rglob("result.json"):
        result, rows = json.loads(path.read_text()), pd.read_csv(path.with_name("predictions.csv"))
        for channel, model, seed in itertools.product(CHANNELS, ("resnet50", "googlenet", "densenet121"), range(5)):
            group = f"{result['scenario']}-{channel}-{model}"
            folder = out / group / str(seed)
            folder.mkdir(parents=True)
            score = rng.normal(1.5 * rows.label - 0.75)
            noise = {"score": score, "probability": 1 / (1 + np.exp(-score)), "forecast": (score >= 0).astype(int)}
            rows.assign(**noise).to_csv(folder / "predictions.csv", index=False)
            history = {name: rng.random(50) for name in ("loss", "val_tss", "val_gini")}
            pd.DataFrame(history).rename_axis("epoch").to_csv(folder / "history.csv")
            for name in ("samples.csv", "config.yaml", "best.ckpt"):
                (folder / name).symlink_to(path.with_name(name))
            identity = {"group": group, "channel": channel, "model": model, "seed": seed}
            settings = result["settings"] | {"channel": channel, "seed": seed}
            files = RunFolder(folder).checksums()
            (folder / "result.json").write_text(json.dumps(result | identity | {"settings": settings, "files": files}))


def full_tree(bench):
    """The full dataset's table, with the source's images. It is made once."""
    root = bench.work / "full"
    if not root.exists():
        tables = {split: (bench.labels / f"{split}.csv").read_bytes() for split in ("training", "test")}
        parts = (read_meta_data(data, split, True).assign(split=split) for split, data in tables.items())
        linked_tree(bench, pd.concat(parts), root)
    return root


def report(bench):
    if bench.labels is None:
        yield "full size: skipped, for want of --labels"
        return
    tree, full = full_tree(bench), replace(bench, pack=bench.work / "full-pack")
    small = command("data_prep", bench.source, "--out", bench.work / "small-pack")
    large = command("data_prep", tree, "--out", full.pack)
    yield f"samples: {len(Pack(bench.pack).samples)} → {len(Pack(full.pack).samples)}"
    yield f"packing ten channels: {small} → {large}"
    work = {
        "an epoch on all ten channels (resnet18, 32 px)": [
            "channel=fused",
            "scenario=joint",
            "epochs=1",
            "recipe.image_size=32",
        ],
        "a fold of model=physical on five channels": ["experiment=forecaster", "model=physical", "fold=0"],
        "a fold of experiment=forecaster": ["experiment=forecaster", "fold=0"],
    }
    for title, overrides in work.items():
        yield f"{title}: {bench.train('sizes', *overrides)} → {full.train('sizes', *overrides)}"
    full.train("templates", "model=stats", f"scenario={','.join(STUDY_SCENARIOS)}")
    shutil.rmtree(full.pack)
    _grid_of_runs(bench.work / "templates", bench.work / "grid")
    yield f"a report of 450 runs: {command('flarebench.report', bench.work / 'grid', '--out', bench.work / 'report')}"
