"""The worst misses and false alarms, with their frames."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES, STEPS, parse_channels
from data_prep.pack import Pack
from data_prep.samples import NO_FLARE
from flarebench.reporting.entries import Entry
from flarebench.reporting.figures.style import TWO_COLUMNS, Plot, plain
from flarebench.reporting.findings import Findings
from flarebench.reporting.mistakes import FALSE_ALARM, MISS, Mistake
from flarebench.reporting.names import channel_label
from flarebench.reporting.tables.table import title

PREFERRED = ("m_plus", "m_vs_0", "m_vs_c", "c_plus")  # strong flares are those that matter


def gallery(findings: Findings) -> Plot | None:
    pack, erring = findings.cohort.pack, {entry.scenario: entry for entry, found in findings.mistakes.items() if found}
    if not (pack and pack.channels and erring):
        return None
    entry = erring[next(scenario for scenario in (*PREFERRED, *erring) if scenario in erring)]
    frames = _frames_to_show(entry, pack)
    kinds = [[each for each in findings.mistakes[entry] if each.kind == kind] for kind in (MISS, FALSE_ALARM)]
    rows = max(map(len, kinds))
    figure = Figure((TWO_COLUMNS, 0.2 + 1.32 * rows), layout="constrained")
    for column, mistakes in zip(figure.subfigures(rows, 2, squeeze=False, wspace=0.03).T, kinds, strict=True):
        for box, mistake in zip(column, mistakes, strict=False):
            row = pd.Index(pack.samples.id).get_loc(mistake.id)
            box.suptitle(_heading(mistake, pack.samples.end[row]), size=6.5)
            for axes, (channel, step) in zip(box.subplots(1, len(frames)), frames, strict=True):
                _draw_frame(axes, pack, row, channel, step)
    caption = (
        f"The most confident misses (left) and false alarms (right) of {entry.name.label}, for "
        f"{title(entry.scenario)}, with the next 24 hours' peak flux on the dataset's scale, and the forecast."
    )
    return Plot("gallery", caption, figure)


def _frames_to_show(entry: Entry, pack: Pack) -> list[tuple[str, int]]:
    """The first and last of a channel that the model saw, and the last magnetogram for context."""
    channel = next((name for name in parse_channels(entry.name.channel) if name in pack.channels), pack.channels[0])
    last = STEPS - 1
    if channel != "magnetogram" and "magnetogram" in pack.channels:
        return [(channel, 0), (channel, last), ("magnetogram", last)]
    return [(channel, 0), (channel, 1), (channel, last)]


def _heading(mistake: Mistake, opens: pd.Timestamp) -> str:
    flux = f"{mistake.peak_flux:.1e} W/m²" if mistake.peak_flux > NO_FLARE else "no flare"
    what = f"{flux}, forecast {mistake.probability:.1%}"
    return plain(f"{mistake.kind.capitalize()}. AR {mistake.region}, {opens:%Y-%m-%d %H:%M}: {what}", 80)


def _draw_frame(axes: Axes, pack: Pack, row: int, channel: str, step: int) -> None:
    file, minutes = pack.channel(channel), OBSERVATION_MINUTES - STEP_MINUTES[step]
    image = file.images(slice(row, row + 1))[0, step]
    axes.imshow(image, cmap="inferno" if channel.isdigit() else "gray", vmin=0, vmax=255, interpolation="none")
    when = f"−{minutes} min" if minutes < 60 else f"−{minutes / 60:g} h"
    text = f"{channel_label(channel)}, {when}" + ("" if file.usable[row, step] else "\nmissing or flagged")
    backing = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
    axes.text(0.03, 0.03, text, transform=axes.transAxes, color="white", size=5.5, bbox=backing, in_layout=False)
    axes.set_axis_off()
