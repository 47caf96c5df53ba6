"""What a forecaster is called: by its config keys in CSV files, and by a label wherever people read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import pandas as pd

from data_prep.channels import NOAA
from data_prep.plumbing.errors import InputError, some
from flarebench.data.scenarios import JOINT
from flarebench.models.parts import TARGET
from flarebench.runs.result import Result
from flarebench.runs.settings_table import settings_table
from flarebench.runs.spec import setting_mark

MODEL_LABELS = {
    "resnet50": "ResNet-50",
    "resnet18": "ResNet-18",
    "googlenet": "GoogLeNet",
    "densenet121": "DenseNet-121",
    "core": "Core network",
    "blend": "Blend",
    "stats": "Pixel statistics",
    "physical": "Physical features",
}
WITHOUT_PIXELS = {"stats": "Ridge regression", "physical": "Strong ridge regression"}
CHANNEL_LABELS = {"fused": "all channels", NOAA: "NOAA reports"}
MOST_LISTED = 3  # channels in a label
RAW = "darkening=raw"
VARIANT_LABELS = {RAW: "uncorrected"}


@dataclass(frozen=True)
class Name:
    """Such as 94, resnet18, the variant `paper` and the setting `lr=0.01`. Baselines and outsiders have only a base.

    Variants are different methods, and compete on the test split. Settings are chosen on the validation split.
    """

    base: str
    channel: str = ""
    variants: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    channel_label: str = ""
    base_label: str = ""
    own_label: str = ""  # the user's, for the model with its variants and settings

    @property
    def model(self) -> str:
        return " ".join([self.base, *self.variants, *self.settings])

    @property
    def key(self) -> str:
        return f"{self.channel} {self.model}".strip()

    @property
    def method(self) -> "Name":
        """The same, whatever its settings."""
        return replace(self, settings=(), own_label="") if self.settings else self

    @property
    def family(self) -> str:
        """The same, whatever its settings and channel."""
        return self.method.model

    @property
    def model_label(self) -> str:
        marks = ", ".join(VARIANT_LABELS.get(mark, mark) for mark in (*self.variants, *self.settings))
        base = self.base_label or self.base
        return self.own_label or (f"{base} ({marks})" if marks else base)

    @property
    def label(self) -> str:
        shown = self
        if self.channel == NOAA and self.base_label == MODEL_LABELS.get(self.base):
            shown = replace(self, base_label=WITHOUT_PIXELS[self.base])
        return f"{shown.model_label}, {self.channel_label}" if self.channel else self.model_label

    def matches(self, pattern: str) -> bool:
        texts = (self.key, self.channel, self.base, self.family, self.model, self.label, self.model_label)
        return any(text == pattern or fnmatchcase(text.lower(), pattern.strip().lower()) for text in texts)


def channel_label(channel: str) -> str:
    """Such as `94 + 131 Å + magnetogram`."""
    parts = channel.split("+")
    wavelengths = " + ".join(filter(str.isdigit, parts))
    others = [CHANNEL_LABELS.get(part, part) for part in parts if not part.isdigit()]
    return " + ".join([f"{wavelengths} Å", *others] if wavelengths else others)


def family_labels(names: Sequence[Name]) -> dict[str, str]:
    """Each family's label, which names the settings only if all of `names` in it share them."""
    labels: dict[str, str] = {}
    for name in names:
        shared = labels.get(name.family, name.model_label) == name.model_label
        labels[name.family] = name.model_label if shared else name.method.model_label
    return labels


def name_groups(results: Sequence[Result]) -> list[Name]:
    """For one result of each group of a cohort, a name that says just enough to tell it from the others."""
    settings = settings_table(results)
    channels = _channel_labels({result["channel"] for result in results})
    names = [
        Name(
            base=result["model"],
            channel=result["channel"],
            variants=variants,
            channel_label=channels[result["channel"]],
            base_label=MODEL_LABELS.get(result["model"], ""),
        )
        for result, variants in zip(results, _variants(results, settings), strict=True)
    ]
    settings = settings.drop(columns=["channel", "scenario", "darkening"], errors="ignore")
    for key in sorted(settings, key=lambda key: not key.endswith(TARGET)):  # a part before its arguments
        values = settings[key].fillna("")
        differs = values.groupby([name.model for name in names]).transform("nunique") > 1
        for row in values.index[differs & (values != "")]:
            names[row] = _with_setting(names[row], setting_mark(key, values[row]))
    alike = Counter((name.key, result["scenario"]) for name, result in zip(names, results, strict=True))
    return [  # what still shares a name has other pixels, or is of another release
        _with_setting(name, result["group"][:6]) if alike[name.key, result["scenario"]] > 1 else name
        for name, result in zip(names, results, strict=True)
    ]


def relabel(name: Name, labels: Mapping[str, str]) -> Name:
    """With the user's labels, by the key of a channel or a model."""
    return replace(
        name,
        channel_label=labels.get(name.channel, name.channel_label),
        base_label=labels.get(name.base, name.base_label),
        own_label=labels.get(name.model, "") if name.model != name.base else "",
    )


def check_labels(labels: Mapping[str, str], names: Sequence[Name]) -> None:
    keys = dict.fromkeys(key for name in names for key in (name.base, name.model, name.channel) if key)
    for key in labels:
        if key not in keys:
            raise InputError(f"--name '{key}' is no model or channel of this report. Choose from: {some(keys, 20)}.")
    models = {name.model: name.model_label for name in names}
    channels = {name.channel: name.channel_label for name in names if name.channel}
    for label in labels.values():
        if not label.strip() or any(list(shown.values()).count(label) > 1 for shown in (labels, models, channels)):
            raise InputError(f"--name '{label}' wouldn't tell models apart. Give each its own label.")


def _variants(results: Sequence[Result], settings: pd.DataFrame) -> list[tuple[str, ...]]:
    """A group whose channels don't darken has no `darkening`, and is the same under either."""
    darkening = settings.get("darkening", pd.Series(None, settings.index))
    both_darkenings = darkening.nunique() > 1
    recipes = {(result["model"], result["recipe"]) for result in results}
    recipe_counts = Counter(model for model, _ in recipes)
    not_always_joint = {result["model"] for result in results if result["scenario"] != JOINT}
    found = []
    for result, own_darkening in zip(results, darkening, strict=True):
        marks = []
        if result["recipe"] and recipe_counts[result["model"]] > 1:
            marks.append(result["recipe"])
        if result["scenario"] == JOINT and result["model"] in not_always_joint:
            marks.append(JOINT)
        if both_darkenings and own_darkening == "raw":
            marks.append(RAW)
        found.append(tuple(marks))
    return found


def _channel_labels(channels: set[str]) -> dict[str, str]:
    """A long list becomes `5 channels`, unless another would become the same."""
    short = {}
    for channel in channels:
        images = [part for part in channel.split("+") if part != NOAA]
        if len(images) > MOST_LISTED:
            short[channel] = f"{len(images)} channels" + (f" + {CHANNEL_LABELS[NOAA]}" if NOAA in channel else "")
    counts = Counter(short.values())
    unique = {channel: label for channel, label in short.items() if counts[label] == 1}
    return {channel: channel_label(channel) for channel in channels} | unique


def _with_setting(name: Name, mark: str) -> Name:
    return replace(name, settings=(*name.settings, mark))
