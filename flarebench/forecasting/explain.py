"""Where a model looks: occlusion maps, which need no gradients and so suit every model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from captum.attr import Occlusion
from matplotlib.figure import Figure

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES, STEPS
from data_prep.plumbing.files import atomic
from flarebench.data.batches import EVAL_BATCH
from flarebench.forecasting.forecaster import OK, Forecaster
from flarebench.forecasting.inputs import open_inputs

WINDOW, STRIDE = 40, 24  # pixels; ten positions a side


def attribution(model: Forecaster, images: torch.Tensor, usable: torch.Tensor) -> np.ndarray:
    """Channels × 256 × 256 for one sample: how far the score falls when a patch takes its frames' median."""

    def score(batch: torch.Tensor) -> torch.Tensor:
        return model.scores(batch.round().to(torch.uint8), usable.expand(len(batch), -1, -1)).float()

    pixels = images[None].float()
    quiet = pixels.flatten(-2).median(dim=-1).values[..., None, None].expand_as(pixels)
    maps = Occlusion(score).attribute(
        pixels,
        (1, STEPS, WINDOW, WINDOW),
        (1, STEPS, STRIDE, STRIDE),
        quiet,
        perturbations_per_eval=EVAL_BATCH,
    )
    return maps[0, :, 0].numpy()


def explain(model: Forecaster, source: str | Path | np.ndarray, forecasts: pd.DataFrame, out: Path) -> list[Path]:
    """Write a figure for each sample that has a forecast in `forecasts`."""
    written = []
    answered = forecasts[forecasts.status == OK]
    with open_inputs(source, model.channels) as inputs:
        for rows, chunk in inputs.chunks(model.channels):
            for name, images, usable in zip(inputs.samples.id[rows], chunk.images, chunk.usable, strict=True):
                if len(answers := answered[answered.id == name]):
                    written.append(out / (re.sub(r"[^\w.-]", "_", name) + ".png"))
                    with atomic(written[-1], sync=False) as partial:
                        _figure(model, images, usable, answers).savefig(partial, format="png", dpi=110)
    return written


def _figure(model: Forecaster, images: torch.Tensor, usable: torch.Tensor, answers: pd.DataFrame) -> Figure:
    maps = attribution(model, images, usable)
    limit = np.abs(maps).max() or 1
    figure = Figure((11.5, 2.05 * len(maps) + 0.9), layout="constrained")
    grid = figure.subplots(len(maps), STEPS + 1, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for row, channel, frames, used, heat in zip(grid, model.channels, images, usable, maps, strict=True):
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
