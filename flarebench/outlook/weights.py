"""A folder like the one that ships: `model.json`, and a checkpoint for each network of the ensemble."""

import json
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np

from data_prep.plumbing.errors import InputError
from flarebench.outlook.image_term import ImageTerm
from flarebench.outlook.reports_model import ReportsModel

SHIPPED = Path(__file__).with_name("shipped")
WEIGHTS = "model.json"
DIGITS = 6


@dataclass
class Weights:
    years: list[int]  # the first and last whose reports it was fitted on
    synthetic: bool
    checkpoints: list[str]
    image_channels: list[str]
    image_term: ImageTerm
    reports: ReportsModel

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return _rebuild(cls, json.loads((folder / WEIGHTS).read_bytes()))
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{folder / WEIGHTS} is damaged. Build it again with flarebench.outlook.build.") from None

    def text(self) -> str:
        return json.dumps(asdict(self), default=lambda array: array.round(DIGITS).tolist()) + "\n"


def _rebuild(kind: Any, value: Any) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _rebuild(part, value[name]) for name, part in get_type_hints(kind).items()})
    return np.array(value, float) if kind is np.ndarray else value
