"""The forecasts for some times: of each region, and of the whole disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import pandas as pd

from data_prep.channels import STEPS
from data_prep.noaa import HISTORY, Reports
from data_prep.plumbing.errors import some
from data_prep.sun.archive import Archive
from data_prep.sun.cutting import Frame, Tally, cut_frames, wanted_frames
from data_prep.sun.regions import DISK, choose_regions
from flarebench.outlook.classes import SCENARIOS, labels
from flarebench.outlook.model import BOTH, REPORTS, Model
from flarebench.outlook.windows import describe_windows


@dataclass
class Outlook:
    """Both tables are as in `Windows`, with `model`, `basis` and a probability for each scenario."""

    model: Model
    reports: Reports
    regions: pd.DataFrame
    disk: pd.DataFrame  # empty if only some regions were asked for
    frames: list[Frame]  # of the last time
    cautions: list[str]  # what a reader must know
    notes: list[str]  # files that were missing or damaged

    def latest(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The disk and the regions at the last time."""
        last = pd.concat([self.disk.time, self.regions.time]).max()
        return self.disk[self.disk.time == last], self.by_risk(self.regions[self.regions.time == last])

    def by_risk(self, rows: pd.DataFrame) -> pd.DataFrame:
        scenarios = self.model.scenarios
        return rows.sort_values("m_plus" if "m_plus" in scenarios else scenarios[0], ascending=False, kind="stable")

    def table(self) -> pd.DataFrame:
        """A row for each time, region and scenario."""
        rows = pd.concat([self.disk, self.regions], ignore_index=True)
        happened = labels(rows).astype("Int64")
        parts = [
            rows.assign(scenario=name, probability=rows[name], label=happened[name]) for name in self.model.scenarios
        ]
        table = pd.concat(parts).sort_index(kind="stable").sort_values("time", kind="stable")
        table["time"] = table.time.dt.strftime("%Y-%m-%dT%H:%M:%S")
        label = ["label"] if table.label.notna().any() else []
        return table[["time", "region", "scenario", "probability", *label, "model", "basis"]]


def issue(
    model: Model, reports: Reports, times: Sequence[datetime], numbers: Sequence[int], archive: Archive | None
) -> Outlook:
    """For the regions with these `numbers`, or else for all and the disk."""
    windows, tally = describe_windows(reports, times), Tally()
    regions = model.from_reports(choose_regions(windows.regions, numbers))
    revised = []
    frames: list[Frame] = []
    for rows, frames in _with_frames(regions, model.image_channels, archive, tally):
        revised.append(model.revise(rows, [frame for frame in frames if frame.region != DISK]))
    regions = pd.concat(revised or [regions]).sort_index()
    disk = _whole_disk(model, windows.disk, regions)[: 0 if numbers else None]

    cautions = [
        *_lacking_images(regions, archive, tally),
        *_lacking_reports(times, windows.disk),
        *model.cautions(regions),
    ]
    if model.synthetic or reports.synthetic:
        cautions.insert(0, "SYNTHETIC data or model: this shows that the code works, and says nothing about the Sun.")
    return Outlook(model, reports, regions, disk, frames, cautions, [*reports.notes, *tally.lines()])


def _with_frames(
    regions: pd.DataFrame, channels: tuple[str, ...], archive: Archive | None, tally: Tally
) -> Iterator[tuple[pd.DataFrame, list[Frame]]]:
    """Each time's rows and frames, so that a long range needs no more memory than a day."""
    wanted = wanted_frames(regions, channels) if archive else {}
    for slot, cuts in wanted.items():
        if slot.opens == regions.time.iloc[-1] and slot.step == STEPS - 1:
            cuts[DISK] = None
    days = groupby(cut_frames(archive, wanted, tally) if archive else (), key=lambda frame: frame.slot.opens)
    upcoming = next(days, None)
    for time, rows in regions.groupby("time"):
        frames = []
        if upcoming and upcoming[0] == time:
            frames = list(upcoming[1])
            upcoming = next(days, None)
        yield rows, frames


def _whole_disk(model: Model, disk: pd.DataFrame, regions: pd.DataFrame) -> pd.DataFrame:
    probabilities = dict(zip(SCENARIOS, model.weights.reports.disk(disk, regions).T, strict=True))
    has_images = disk.time.isin(regions.time[regions.frames > 0])
    answered = disk.time.isin(regions.time[regions.model == model.name])
    # Under a model's name of its own, because `score` never pools models.
    names = answered.map({True: f"{model.name}-disk", False: f"{model.fitted_name}-disk"})
    return disk.assign(**probabilities, model=names, basis=has_images.map({True: BOTH, False: REPORTS}))


def _lacking_images(regions: pd.DataFrame, archive: Archive | None, tally: Tally) -> list[str]:
    lines = []
    without = (regions.frames == 0).sum()
    if archive and without:
        why = "The image archive is down" if tally.down else "Too few images were found"
        which = "this forecast rests" if without == len(regions) else f"{without} of {len(regions)} forecasts rest"
        lines.append(f"{why}, so {which} on NOAA's reports alone.")
    if odd := sorted(set(regions.region[regions.warning != ""])):
        lines.append(f"Images of {some(odd)} are brighter or darker than any in training, so distrust those forecasts.")
    return lines


def _lacking_reports(times: Sequence[datetime], disk: pd.DataFrame) -> list[str]:
    lines = []
    if skipped := [f"{time:%Y-%m-%d}" for time in pd.DatetimeIndex(times).difference(disk.time)]:
        lines.append(f"There is no forecast for {some(skipped, 3)}, for want of a recent region summary.")
    if unsure := disk.time[disk[list(HISTORY)].isna().any(axis=1)].dt.strftime("%Y-%m-%d").tolist():
        lines.append(f"NOAA's flares before {some(unsure, 3)} are partly unknown, so they are estimated from the rest.")
    return lines
