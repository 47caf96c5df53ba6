"""All that decides a run's result, and the hash that names the run."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, Field, asdict, dataclass, field, fields, is_dataclass
from typing import Any, Self

from data_prep.channels import channel_label, parse_channels
from data_prep.plumbing.errors import InputError, check_range, choose
from flarebench.data.scenarios import scenario_name
from flarebench.data.splits import FOLDS, PROTOCOLS, SPLITS, held_out_roles
from flarebench.models.parts import TARGET, Part
from flarebench.models.settings import Model, Recipe, effective_darkening

# By protocol. Raise one when the same spec would train to another result.
TRAINING_VERSIONS = {"strict": 1, "test_selected": 2}
PRECISIONS = ("auto", "32", "bf16", "16")
PRECISION_ALIASES = {"32-true": "32", "fp32": "32", "bf16-mixed": "bf16", "16-mixed": "16"}
PARTS = ("loss", "optimizer", "scheduler", "augment", "callbacks", "trainer")
UNHASHED = "unhashed"  # in a field's metadata: the value that runs had before the field existed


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
    darkening: str = field(default="corrected", metadata={UNHASHED: "raw"})
    loss: Part = field(default_factory=dict)
    optimizer: Part = field(default_factory=dict)
    scheduler: Part = field(default_factory=dict)
    augment: Part = field(default_factory=dict)
    callbacks: dict[str, Part] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.channel = channel_label(parse_channels(self.channel))
        self.scenario = scenario_name(self.scenario)
        self.protocol = choose("protocol", self.protocol, PROTOCOLS)
        self.split = choose("split", self.split, SPLITS)
        self.precision = choose("precision", PRECISION_ALIASES.get(self.precision, self.precision), PRECISIONS)
        self.callbacks = {name: part for name, part in self.callbacks.items() if part}
        check_range("epochs", self.epochs, 1, whole=True)
        check_range("seed", self.seed, 0, 2**32 - 1, whole=True)
        check_range("split_seed", self.split_seed, 0, 2**32 - 1, whole=True)
        check_range("fold", self.fold, 0, FOLDS - 1, whole=True)
        # Settings that can't matter take one value, so that a sweep over them trains the run once.
        if "validation" not in self.held_out and self.split != "cv":
            self.fold = self.split_seed = 0
        self.darkening = effective_darkening(self.darkening, self.channels)
        self.model = self.model.for_channels(self.channels)
        if self.model.linear:
            self.recipe, self.epochs, self.precision = None, 1, "auto"
            for name in PARTS:
                setattr(self, name, {})
        elif self.recipe is None:
            raise InputError(f"model={self.model.name} needs a recipe. Give recipe=fast or recipe=paper.")

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`, as `result.json` holds it."""
        nested = {"model": Model(**settings["model"]), "recipe": settings["recipe"] and Recipe(**settings["recipe"])}
        return cls(**{"darkening": "raw", **settings, **nested})

    @property
    def channels(self) -> tuple[str, ...]:
        return parse_channels(self.channel)

    @property
    def held_out(self) -> tuple[str, ...]:
        return held_out_roles(self.split, self.protocol)

    @property
    def parts(self) -> dict[str, Any]:
        """Every setting that can name the user's own code."""
        return {"model": self.model.config} | {name: getattr(self, name) for name in PARTS}

    def flat(self) -> dict[str, str]:
        """The settings as text, under their keys on the command line. Those that can't matter are left out."""
        settings = asdict(self) | {"model": self.model.config}
        if self.model.linear:
            del settings["epochs"], settings["precision"], settings["recipe"], settings["model"]["pretrained"]
        if effective_darkening("corrected", self.channels) == "raw":
            del settings["darkening"]
        return dict(_flatten(settings))

    def hashes(self, fingerprints: dict[str, str]) -> tuple[str, str]:
        """The run's hash and its group's, which leaves out seed and fold."""
        run = canonical(self) | {"fingerprints": fingerprints, "training_version": TRAINING_VERSIONS[self.protocol]}
        group = {key: value for key, value in run.items() if key not in ("seed", "fold")}
        return _digest(run), _digest(group)


def setting_mark(key: str, value: str) -> str:
    """One of `Spec.flat` for a name, such as `lr=0.001`, `recipe=paper` or `loss=Focal`."""
    part, _, last = key.rpartition(".")
    if last in (TARGET, "name"):
        return f"{part.rpartition('.')[2]}={value.rpartition('.')[2] if last == TARGET else value}"
    return f"{last}={value}"


def caveats(synthetic: bool, protocols: Collection[str]) -> list[str]:
    """What every output of such runs has to say."""
    notes = []
    if synthetic:
        notes.append("SYNTHETIC data: these results show that the code works, not that a model has skill.")
    if "test_selected" in protocols:
        notes.append("test_selected: epoch and threshold were chosen on the test split, which flatters the scores.")
    return notes


def canonical(value: Any) -> Any:
    """Plain values, less the fields at their default, so that a new option keeps old hashes."""
    if is_dataclass(value):
        pairs = ((each, getattr(value, each.name)) for each in fields(value))
        return {each.name: canonical(item) for each, item in pairs if item != _unhashed(each)}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", f"{value:.4g}" if isinstance(value, float) else str(value)


def _unhashed(each: Field[Any]) -> Any:
    if UNHASHED in each.metadata:
        return each.metadata[UNHASHED]
    return each.default if each.default_factory is MISSING else each.default_factory()


def _digest(value: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
