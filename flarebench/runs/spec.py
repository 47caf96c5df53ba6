"""All that decides a run's result, and the hash that names the run."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from data_prep.channels import channel_label, parse_channels
from data_prep.plumbing.errors import InputError, choose
from flarebench.data.scenarios import TRAINABLE
from flarebench.data.splits import FOLDS, SPLITS
from flarebench.models.settings import LINEAR, Model, Recipe, check_range

TRAINING_VERSION = 1  # raise it when the same spec would train to another result
PROTOCOLS = ("strict", "test_selected")
PRECISIONS = ("auto", "32", "bf16")
PRECISION_ALIASES = {"32-true": "32", "fp32": "32", "bf16-mixed": "bf16"}


@dataclass
class Spec:
    """Checked and made canonical on creation. Defaults never change: see `models.settings`."""

    channel: str
    scenario: str
    model: Model
    recipe: Recipe | None
    epochs: int
    seed: int = 0
    protocol: str = "strict"
    split: str = "official"
    fold: int = 0
    split_seed: int = 0
    precision: str = "auto"

    def __post_init__(self) -> None:
        self.channel = channel_label(parse_channels(self.channel))
        self.scenario = choose("scenario", self.scenario, TRAINABLE)
        self.protocol = choose("protocol", self.protocol, PROTOCOLS)
        self.split = choose("split", self.split, SPLITS)
        self.precision = choose("precision", PRECISION_ALIASES.get(self.precision, self.precision), PRECISIONS)
        check_range("epochs", self.epochs, 1, whole=True)
        check_range("seed", self.seed, 0, 2**32 - 1, whole=True)
        check_range("split_seed", self.split_seed, 0, 2**32 - 1, whole=True)
        check_range("fold", self.fold, 0, FOLDS - 1, whole=True)
        if self.model.name in LINEAR:
            self.recipe, self.epochs, self.precision = None, 1, "auto"
        elif self.recipe is None:
            raise InputError(f"model={self.model.name} needs a recipe. Give recipe=fast or recipe=paper.")

    @property
    def channels(self) -> tuple[str, ...]:
        return parse_channels(self.channel)

    @property
    def selects_on(self) -> str:
        return "test" if self.protocol == "test_selected" else "validation"

    def hashes(self, fingerprints: dict[str, str]) -> tuple[str, str]:
        """The run's hash and its group's, which leaves out seed and fold."""
        run = canonical(self) | {"fingerprints": fingerprints, "training_version": TRAINING_VERSION}
        group = {key: value for key, value in run.items() if key not in ("seed", "fold")}
        return _digest(run), _digest(group)


def caveats(synthetic: bool, protocols: Collection[str]) -> list[str]:
    """What every output of such runs has to say."""
    notes = {
        "SYNTHETIC data: these results show that the code works, not that a model has skill.": synthetic,
        "test_selected: epoch and threshold were chosen on the test split, which flatters the scores.": "test_selected"
        in protocols,
    }
    return [note for note, applies in notes.items() if applies]


def canonical(value: Any) -> Any:
    """Plain values, less the fields at their default, so that a new option keeps old hashes."""
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        return {field.name: canonical(item) for field, item in pairs if item != field.default}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _digest(value: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
