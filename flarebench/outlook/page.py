"""The forecast as one self-contained page."""

from dataclasses import dataclass
from datetime import timedelta
from math import isnan
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from data_prep.noaa.events import class_name
from data_prep.plumbing.times import now
from data_prep.sun.cutting import Frame
from data_prep.sun.names import archived_slots
from data_prep.sun.regions import DISK
from flarebench.outlook import drawing, wording
from flarebench.outlook.checking import verify
from flarebench.outlook.classes import labels
from flarebench.outlook.issuing import Outlook

RECENT = timedelta(days=3)
MOST_FLARES = 5
MOST_PEAKS = 8
BACKDROPS = ("magnetogram", "171", "193", "211", "131", "304", "94", "335", "1700")  # the best first


@dataclass
class Card:
    """One region at the last time."""

    row: pd.Series
    frames: list[Frame]  # the latest of each channel
    flare_count: int
    flares: pd.DataFrame  # the strongest recent ones, the latest first


def render(outlook: Outlook) -> str:
    disk, regions = outlook.latest()
    times = pd.concat([outlook.disk.time, outlook.regions.time])
    backdrops = [frame for frame in outlook.frames if frame.region == DISK and not frame.flagged]
    pages = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
    pages.undefined, pages.trim_blocks, pages.lstrip_blocks = StrictUndefined, True, True
    pages.globals |= {
        "wording": wording,
        "drawing": drawing,
        "class_name": class_name,
        "labels": labels,
        "isnan": isnan,
    }
    return pages.get_template("page.html").render(
        outlook=outlook,
        scenarios={name: wording.LETTERS[name] for name in outlook.model.scenarios},
        first=times.min(),
        last=times.max(),
        made=now(),
        disk=None if disk.empty else disk.iloc[0],
        cards=[_card(outlook, row) for _, row in regions.iterrows()],
        most_frames=len(archived_slots(times.max(), outlook.model.image_channels)),
        marks=drawing.marks(regions),
        backdrop=min(backdrops, key=lambda frame: BACKDROPS.index(frame.slot.channel), default=None),
        sources=_sources(outlook, pd.concat([disk, regions]).iloc[0]),
        timelines=_timelines(outlook),
        peaks=[row for _, row in outlook.by_risk(outlook.regions).head(MOST_PEAKS).iterrows()],
        skills=_skills(outlook) if times.nunique() > 1 else {},
    )


def _card(outlook: Outlook, row: pd.Series) -> Card:
    flares = outlook.reports.flares
    flares = flares[(flares.region == row.region) & flares.end.between(row.time - RECENT, row.time, inclusive="left")]
    strongest = flares.nlargest(MOST_FLARES, "published_flux").sort_values("end", ascending=False)
    latest = {frame.slot.channel: frame for frame in outlook.frames if frame.region == row.region and not frame.flagged}
    return Card(row, list(latest.values()), len(flares), strongest)


def _sources(outlook: Outlook, row: pd.Series) -> dict[str, tuple[str, pd.Timestamp | None]]:
    """What the last time's forecasts rest on, and when its newest part is from."""
    known = outlook.reports.event_days[lambda days: days.index < row.time].clip(upper=row.time)
    sources = {
        "Regions": ("NOAA's summary, issued", row.issued),
        "Flares": ("NOAA's events, known until", known.max()) if len(known) else ("unknown", None),
    }
    for instrument in ("AIA", "HMI"):
        files = {each.slot: each.taken for each in outlook.frames if each.slot.instrument == instrument}
        sources[instrument] = (f"{len(files)} images, the newest", max(files.values())) if files else ("none", None)
    return sources


def _timelines(outlook: Outlook) -> dict[str, pd.DataFrame]:
    if len(outlook.disk):
        return {"The whole disk": outlook.disk}
    return {f"AR {region}": rows for region, rows in outlook.regions.groupby("region")}


def _skills(outlook: Outlook) -> dict[str, dict]:
    tables = {"Regions": outlook.regions, "Whole disk": outlook.disk}
    return {
        title: {name: verify(rows, name) for name in outlook.model.scenarios}
        for title, rows in tables.items()
        if rows.published_flux.notna().any()
    }
