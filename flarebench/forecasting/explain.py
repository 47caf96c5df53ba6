"""Where a model looks: occlusion maps, which need no gradients and so suit every model."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from captum.attr import Occlusion
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES, STEPS
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.outputs import Outputs
from flarebench.data.batches import EVAL_BATCH, Inputs
from flarebench.forecasting.forecaster import Forecaster
from flarebench.forecasting.inputs import open_samples

WINDOW, STRIDE = 40, 24  # pixels; ten positions a side
UNSAFE = re.compile(r"[^\w.-]")


def attribution(model: Forecaster, sample: Inputs) -> np.ndarray:
    """Channels × 256 × 256 for a batch of one: how far the score falls when a patch takes its frames' median."""

    def score(images: torch.Tensor) -> torch.Tensor:
        repeated = Inputs._make(field.expand(len(images), *field.shape[1:]) for field in sample)
        return model.scores(repeated._replace(images=images.round().to(torch.uint8))).float()

    pixels = sample.images.float()
    quiet = pixels.flatten(-2).median(dim=-1).values[..., None, None].expand_as(pixels)
    maps = Occlusion(score).attribute(
        pixels,
        (1, STEPS, WINDOW, WINDOW),
        (1, STEPS, STRIDE, STRIDE),
        quiet,
        perturbations_per_eval=EVAL_BATCH,
    )
    return maps[0, :, 0].numpy()


def explain(
    model: Forecaster,
    source: str | Path | np.ndarray,
    forecasts: pd.DataFrame,
    out: Path,
    noaa: str | Path | None = None,
    times: ArrayLike | None = None,
) -> list[Path]:
    """Write a figure for each sample that has a forecast in `forecasts`. The rest is as `model.forecast` took it."""
    if not model.networks[0].image_channels:
        raise InputError("This model uses no images, so there is nothing to show. Leave out --explain.")
    answered = forecasts[forecasts.score.notna()]
    paths, outputs = _file_names(answered.id.unique(), out), Outputs(out, "predict")
    outputs.claim(*paths.values())
    with open_samples(source, model.networks[0], noaa, times) as samples:
        for rows, chunk in samples.chunks(model.channels):
            for k, name in enumerate(samples.table.id[rows]):
                if name in paths:
                    sample = Inputs._make(field[k : k + 1] for field in chunk.inputs)
                    with outputs.writing(paths[name]) as partial:
                        _figure(model, sample, answered[answered.id == name]).savefig(partial, format="png", dpi=110)
    return list(paths.values())


def _file_names(ids: Iterable[str], out: Path) -> dict[str, Path]:
    """One for each id, even where ids differ only in letter case or in characters that a file name can't have."""
    paths, taken = {}, set()
    for name in sorted(ids, key=lambda name: bool(UNSAFE.search(name))):
        stem = UNSAFE.sub("_", name)
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        paths[name] = out / f"{stem}.png"
    return paths


def _figure(model: Forecaster, sample: Inputs, answers: pd.DataFrame) -> Figure:
    maps, images, usable = attribution(model, sample), sample.images[0], sample.usable[0]
    limit = np.abs(maps).max() or 1
    figure = Figure((11.5, 2.05 * len(maps) + 0.9), layout="constrained")
    grid = figure.subplots(len(maps), STEPS + 1, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for row, channel, frames, used, heat in zip(
        grid, model.networks[0].image_channels, images, usable, maps, strict=True
    ):
        latest = frames[used][-1] if used.any() else frames[-1]
        for axes, frame in zip(row, [*frames, latest], strict=True):
            axes.imshow(frame.numpy(), cmap="gray", vmin=0, vmax=255)
        for axes in row[:-1][~used.numpy()]:
            axes.text(0.5, 0.5, "not used", color="orange", ha="center", transform=axes.transAxes)
        overlay = row[-1].imshow(heat, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=0.6)
        row[0].set_ylabel(channel)
    for axes, title in zip(
        grid[0], [*(f"−{OBSERVATION_MINUTES - m} min" for m in STEP_MINUTES), "attribution"], strict=True
    ):
        axes.set_title(title, fontsize=10)
    figure.colorbar(overlay, ax=grid[:, -1], label="raises the score by", aspect=12 * len(maps))
    first = answers.iloc[0]
    marks = " (SYNTHETIC)" * bool(first.synthetic) + " (test_selected)" * (first.protocol == "test_selected")
    calls = [f"{row.scenario} {row.probability:.0%}{' (alarm)' * int(row.forecast)}" for row in answers.itertuples()]
    figure.suptitle(f"{first.id}{marks}\n{',  '.join(calls)}", fontsize=11, parse_math=False)
    return figure
