"""Finding the files of a finished run that are no longer as it wrote them."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from data_prep.pack.reading import read_samples, table_fingerprint
from data_prep.pack.writing import table_text
from flarebench.runs.folder import RunFolder
from flarebench.runs.result import Result
from flarebench.verification import skill


def damaged_files(folder: RunFolder, result: Result) -> list[Path]:
    if "files" not in result:
        return _damaged_in_format_1(folder, result)
    found = folder.checksums()
    return [folder.path / name for name, checksum in result["files"].items() if found.get(name) != checksum]


def check_whole(folder: RunFolder, result: Result) -> None:
    if damaged := damaged_files(folder, result):
        raise folder.damaged(damaged[0])


def _damaged_in_format_1(folder: RunFolder, result: Result) -> list[Path]:
    """It has no checksums, but its result says what each file must hold."""
    checks = {
        folder.config: lambda: yaml.safe_load(folder.config.read_bytes())["used"]["versions"],
        folder.history: lambda: len(pd.read_csv(folder.history).dropna(subset="synthetic")) == result["epochs"],
        folder.predictions: lambda: _gives_the_scores(folder.read_predictions(), result),
        folder.samples: lambda: _fingerprint(folder.samples) == result["fingerprints"]["table"],
        folder.best: lambda: zipfile.is_zipfile(folder.best),
    }
    damaged = []
    for file, is_whole in checks.items():
        try:
            whole = is_whole()
        except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError):
            whole = False
        if not whole:
            damaged.append(file)
    return damaged


def _fingerprint(samples: Path) -> str:
    table = read_samples(io.BytesIO(samples.read_bytes())).drop(columns="role")
    return table_fingerprint(table_text(table).encode())


def _gives_the_scores(predictions: pd.DataFrame, result: Result) -> bool:
    parts = predictions.groupby(["split", "scenario"])
    for split, scenarios in (("validation", result["validation"]), ("test", result["test"])):
        for name, stored in scenarios.items():
            rows = parts.get_group((split, name))
            found = skill.all_scores(rows.label, rows.score, rows.forecast, rows.probability, stored["climatology"])
            if not all(np.isclose(found[key], stored[key]) for key in ("samples", "tp", "fp", "gini", "brier_skill")):
                return False
    return True
