"""What a run says of itself, in `config.yaml`, `result.json` and W&B alike."""

import json
import math
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from flarebench.data.scenarios import judged_on

FORMAT_VERSION = 2
Scores = dict[str, dict[str, float]]  # by scenario, then by the score's name


class Identity(TypedDict):
    """Known before training. The main settings stand at the top, for filtering, and all of them in `settings`."""

    group: str
    channel: str
    scenario: str
    model: str
    recipe: str | None
    epochs: int
    seed: int
    protocol: str
    split: str
    fold: int
    split_seed: int
    precision: str
    synthetic: bool
    settings: dict[str, Any]


class Result(Identity):
    format_version: int
    validation: Scores  # empty under protocol=test_selected
    test: Scores  # empty under split=all
    flux_mae: NotRequired[dict[str, float]]
    best_epoch: int
    seconds: float
    device: str
    frames: dict[str, dict[str, int]]
    fingerprints: dict[str, str]
    wandb: dict[str, Any]
    files: NotRequired[dict[str, str]]  # the checksums of the folder's other files, from format 2


def monitored(result: Result) -> tuple[str, Scores]:
    """The split that chose the run's epoch and calibrated it, and its scores there."""
    return ("validation", result["validation"]) if result["validation"] else ("test", result["test"])


def judged(result: Result, split: Literal["validation", "test"], score: str) -> float:
    """The score in the run's scenario, and for `joint` its mean over the study's."""
    return float(np.mean([result[split][name][score] for name in judged_on(result["scenario"])]))


def objective(result: Result) -> float:
    """What a search maximises."""
    return judged(result, "validation", "gini")


def to_json(value: Any) -> str:
    """JSON with null for NaN."""

    def clean(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: clean(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [clean(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(clean(value), indent=2, allow_nan=False) + "\n"
