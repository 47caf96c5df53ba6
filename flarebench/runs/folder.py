"""A run's folder: the names of its files, and reading them."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xxhash
from filelock import FileLock

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import write_text

FORMAT_VERSION = 1
PLANS = ".plans"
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

    def read_result(self) -> dict[str, Any]:
        try:
            result = json.loads(self.result.read_text(encoding="utf-8"))
            found = result["format_version"]
        except (ValueError, KeyError, TypeError):
            raise self.damaged(self.result) from None
        if found > FORMAT_VERSION:
            raise InputError(f"{self.path} has run format {found}, newer than this release reads. Upgrade flarebench.")
        return result

    def read_predictions(self) -> pd.DataFrame:
        """Checked against the sample counts of `result.json`."""
        result = self.read_result()
        expected = sum(scores["samples"] for split in ("validation", "test") for scores in result[split].values())
        try:
            types = {"id": str, "region": str, "label": int, "forecast": int}
            exact = dict.fromkeys(("peak_flux", "score", "probability"), float)
            table = pd.read_csv(
                self.predictions, usecols=PREDICTION_COLUMNS, dtype=types, converters=exact, na_filter=False
            )
        except (ValueError, FileNotFoundError):
            raise self.damaged(self.predictions) from None
        if len(table) != expected:
            raise self.damaged(self.predictions)
        return table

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


def write_plan(out: Path, runs: set[RunFolder]) -> None:
    """Note which runs a sweep is to make, so that a report can name those that never started."""
    text = "".join(sorted(f"{run.path.relative_to(out).as_posix()}\n" for run in runs))
    path = out / PLANS / f"{xxhash.xxh3_64_hexdigest(text.encode())}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        write_text(path, text)


def planned_runs(root: Path) -> list[RunFolder]:
    plans = (root / PLANS).glob("*.txt")
    return [RunFolder(root / line) for plan in plans for line in plan.read_text(encoding="utf-8").splitlines()]


def to_json(value: Any) -> str:
    """JSON with null for NaN."""

    def clean(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: clean(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [clean(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(clean(value), indent=2, allow_nan=False) + "\n"
