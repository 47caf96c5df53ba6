"""Samples in SDOBenchmark's layout. A tree grows: each run adds its rows and frames to what is there."""

from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd

from data_prep.channels import OBSERVATION_MINUTES
from data_prep.plumbing.files import csv_text
from data_prep.plumbing.outputs import Outputs
from data_prep.samples import UNLABELLED
from data_prep.sources.dataset import META_DATA
from data_prep.sources.steps import frame_name
from data_prep.sun.cutting import Frame, Wanted
from data_prep.sun.names import Slot

SPLITS = ("training", "test")
TEST_EVERY = 5  # regions, by their number, so that a region keeps its split whatever the dates
OBSERVATION = timedelta(minutes=OBSERVATION_MINUTES)


class SampleTree:
    def __init__(self, root: Path) -> None:
        self.root, self._outputs = root, Outputs(root, "sun")
        self._outputs.claim(*(root / split / META_DATA for split in SPLITS))

    def add_samples(self, rows: pd.DataFrame) -> None:
        """From rows of time, region, peak_flux and unlabelled. A sample never loses a label that it had."""
        for split, own in rows.groupby(rows.region.map(_split)):
            path = self.root / split / META_DATA
            table = pd.DataFrame(
                {
                    "id": own.region + "_" + own.time.map(_sample_name),
                    "start": (own.time - OBSERVATION).dt.strftime("%Y-%m-%d %H:%M:%S"),
                    "end": own.time.dt.strftime("%Y-%m-%d %H:%M:%S"),
                    "peak_flux": own.peak_flux,
                    UNLABELLED: own.unlabelled,
                }
            )
            if path.exists():
                table = pd.concat([pd.read_csv(path, dtype=str).astype({"peak_flux": float}), table])
            labelled_last = table.sort_values("peak_flux", key=pd.notna, kind="stable")
            table = labelled_last.drop_duplicates("id", keep="last").sort_values("id")
            if table.peak_flux.notna().all():
                table = table.drop(columns=UNLABELLED)
            self._outputs.write_text(path, csv_text(table))

    def lacking(self, wanted: Wanted) -> Wanted:
        """Without the frames that an earlier run wrote."""
        lacking = {
            slot: {region: position for region, position in regions.items() if not self._path(slot, region).exists()}
            for slot, regions in wanted.items()
        }
        return {slot: regions for slot, regions in lacking.items() if regions}

    def add_frame(self, frame: Frame) -> None:
        with self._outputs.writing(self._path(frame.slot, frame.region)) as partial:
            partial.write_bytes(frame.jpeg)

    def _path(self, slot: Slot, region: str) -> Path:
        return self.root / _split(region) / region / _sample_name(slot.opens) / frame_name(slot.time, slot.channel)


def _split(region: str) -> str:
    return "test" if int(region) % TEST_EVERY == 0 else "training"


def _sample_name(opens: datetime) -> str:
    return f"{opens:%Y_%m_%d_%H_%M_%S}_0"
