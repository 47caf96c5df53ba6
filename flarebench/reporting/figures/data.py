"""Figures of the dataset itself."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES, STEPS
from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError, require_extra
from data_prep.samples import CLASS_FLUX, CLASSES, flare_class
from flarebench.reporting.figures.style import COLOURS, GREY, ONE_COLUMN, TWO_COLUMNS, Plot, panels
from flarebench.reporting.names import channel_label


def data_figures(samples: pd.DataFrame) -> list[Plot]:
    splits = {name: samples[samples.split == name] for name in sorted(set(samples.split), reverse=True)}
    return [
        Plot("figure1_flux", "Peak X-ray flux of the samples; 1e-9 stands for no flare.", _flux(samples), 1),
        Plot("figure2_classes", "Samples per class in the dataset's splits.", _classes(splits), 2),
        Plot("figure3_months", "Samples per month.", _months(samples, splits), 3),
    ]


def _flux(samples: pd.DataFrame) -> Figure:
    figure, ((axes,),) = panels(1, 1, ONE_COLUMN, 2.3)
    flux = samples.peak_flux
    edges = 10 ** (np.arange(np.floor(np.log10(flux.min()) * 4), np.floor(np.log10(flux.max()) * 4) + 2) / 4)
    axes.hist(flux, edges, log=True, color=COLOURS[0], edgecolor="white", linewidth=0.5)
    for name, start in zip(CLASSES[1:], CLASS_FLUX, strict=True):
        axes.axvline(start, color=GREY, linestyle="--", linewidth=0.8)
        axes.text(start * 1.2, 0.95, name, transform=axes.get_xaxis_transform(), color=GREY)
    axes.set(xscale="log", xlabel="peak flux (W/m²)", ylabel="samples")
    return figure


def _classes(splits: dict[str, pd.DataFrame]) -> Figure:
    figure, ((axes,),) = panels(1, 1, ONE_COLUMN, 2.3)
    for k, (name, part) in enumerate(splits.items()):
        counts = np.bincount(flare_class(part.peak_flux), minlength=len(CLASSES))
        at = np.arange(len(CLASSES)) + 0.38 * (k - (len(splits) - 1) / 2)
        axes.bar_label(axes.bar(at, counts, 0.36, color=COLOURS[k], label=name), padding=2)
    axes.set(
        xticks=range(len(CLASSES)),
        xticklabels=["0 (below C)", "C", "M and X"],
        xlabel="class",
        ylabel="samples",
    )
    axes.margins(y=0.3)
    axes.legend(ncols=2)
    return figure


def _months(samples: pd.DataFrame, splits: dict[str, pd.DataFrame]) -> Figure:
    figure, ((axes,),) = panels(1, 1, TWO_COLUMNS, 2)
    months = pd.period_range(samples.start.min(), samples.start.max() + pd.DateOffset(months=1), freq="M")
    edges, below = months.year + (months.month - 1) / 12, np.zeros(len(months) - 1)
    for k, (name, part) in enumerate(splits.items()):
        counts = part.start.dt.to_period("M").value_counts().reindex(months[:-1], fill_value=0).to_numpy()
        axes.stairs(below + counts, edges, baseline=below, fill=True, color=COLOURS[k], label=name)
        below = below + counts
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(integer=True)
    axes.set(xlabel="start of observation", ylabel="samples per month")
    axes.margins(y=0.15)
    axes.legend(ncols=2)
    return figure


def sample_tour(path: Path | str, sample_id: str) -> Figure:
    """One sample of a pack: time steps down, channels across, in SDO's usual colours."""
    require_extra("notebooks", "sunpy")
    import sunpy.visualization.colormaps  # noqa: F401 (registers them)

    pack = Pack(Path(path))
    row = pack.samples.id.tolist().index(sample_id)
    if not pack.channels:
        raise InputError(f"The pack in {path} has no images to show. Add some with: python -m data_prep SOURCE")
    figure, grid = panels(STEPS, len(pack.channels), 1.3 * len(pack.channels) + 0.6, 1.25 * STEPS + 0.7)
    for column, name in zip(grid.T, pack.channels, strict=True):
        colours = matplotlib.colormaps[f"sdoaia{name}" if name.isdigit() else "gray"]
        for axes, image in zip(column, pack.frames(name, range(row, row + 1)).images[0], strict=True):
            axes.imshow(image, cmap=colours, vmin=0, vmax=255)
            axes.set(xticks=[], yticks=[])
        column[0].set_title(channel_label(name))
    for axes, minutes in zip(grid[:, 0], STEP_MINUTES, strict=True):
        axes.set_ylabel(f"−{OBSERVATION_MINUTES - minutes} min")
    figure.suptitle("SYNTHETIC " * pack.synthetic + f"{sample_id}, peak flux {pack.samples.peak_flux[row]:.1e} W/m²")
    return figure
