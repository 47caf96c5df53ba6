"""A run's folder: the names of its files, and reading them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xxhash

from data_prep.plumbing.errors import InputError
from flarebench.runs.result import FORMAT_VERSION, Result

PREDICTION_COLUMNS = [
    "id",
    "region",
    "split",
    "scenario",
    "protocol",
    "peak_flux",
    "label",
    "score",
    "probability",
    "forecast",
]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def samples(self) -> Path:
        return self.path / "samples.csv"

    @property
    def history(self) -> Path:
        return self.path / "history.csv"

    @property
    def best(self) -> Path:
        return self.path / "best.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions.csv"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def log(self) -> Path:
        return self.path / "train.log"

    @property
    def error(self) -> Path:
        return self.path / "error.txt"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    @property
    def finished(self) -> bool:
        return self.result.exists()

    def epochs_done(self) -> int:
        return self.history.read_bytes().count(b"\n") - 1 if self.history.exists() else 0

    def checksums(self) -> dict[str, str]:
        """Of the files that are there. A checkpoint has checksums of its own, so its size will do."""
        texts = (self.config, self.history, self.predictions, self.samples)
        found = {file.name: xxhash.xxh3_64_hexdigest(file.read_bytes()) for file in texts if file.is_file()}
        if self.best.is_file():
            found[self.best.name] = f"{self.best.stat().st_size} bytes"
        return found

    def read_result(self) -> Result:
        try:
            result = json.loads(self.result.read_text(encoding="utf-8"))
            newer = result["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise self.damaged(self.result) from None
        if newer:
            raise InputError(f"{self.path} has a newer run format than this release reads. Upgrade flarebench.")
        if not Result.__required_keys__ <= result.keys():
            raise self.damaged(self.result)
        return result

    def read_predictions(self) -> pd.DataFrame:
        types = {"id": str, "region": str, "label": int, "forecast": int}
        exact = dict.fromkeys(("peak_flux", "score", "probability"), float)
        try:
            return pd.read_csv(
                self.predictions, usecols=PREDICTION_COLUMNS, dtype=types, converters=exact, na_filter=False
            )
        except (ValueError, FileNotFoundError):
            raise self.damaged(self.predictions) from None

    def damaged(self, file: Path) -> InputError:
        return InputError(f"{file} is missing or damaged. Restore it, or delete the run's folder and train again.")


def find_runs(root: Path) -> list[RunFolder]:
    """Every run under `root`, finished or not. A run that is linked in twice counts once."""
    found, seen = [], set()
    for folder, children, names in os.walk(root, followlinks=True):
        run, real = RunFolder(Path(folder)), os.path.realpath(folder)
        is_run = run.result.name in names or (run.config.name in names and run.path.match("seed*-*"))
        children[:] = [] if is_run or real in seen else sorted(c for c in children if not c.startswith("."))
        if is_run and real not in seen:
            found.append(run)
        seen.add(real)
    return found
