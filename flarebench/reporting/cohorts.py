"""Run folders, sorted into what may be pooled (a group) and what may be compared (a cohort)."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from data_prep.channels import CHANNELS
from data_prep.pack.reading import read_samples
from data_prep.plumbing.errors import InputError
from flarebench.data.scenarios import JOINT
from flarebench.data.splits import FOLDS
from flarebench.models.settings import KNOWN_MODELS, LINEAR
from flarebench.runs.ensemble import FinishedRun
from flarebench.runs.folder import find_runs, planned_runs
from flarebench.runs.spec import caveats

T = TypeVar("T")


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return list(found.values())


@dataclass
class Group:
    """Runs that differ only in seed or fold."""

    runs: list[FinishedRun]
    model: str = ""  # its name, and whatever tells it from the cohort's other groups

    def __getitem__(self, key: str) -> Any:
        return self.runs[0].result[key]

    @property
    def name(self) -> str:
        return f"{self['channel']} {self.model}"


@dataclass
class Cohort:
    """Groups with the same table of samples, split and protocol."""

    groups: list[Group]

    def __getitem__(self, key: str) -> Any:
        return self.groups[0][key]

    @property
    def runs(self) -> list[FinishedRun]:
        return [run for group in self.groups for run in group.runs]

    @property
    def channels(self) -> list[str]:
        names = {group["channel"] for group in self.groups}
        return [name for name in CHANNELS if name in names] + sorted(names - set(CHANNELS))

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(group.model for group in self.groups))

    @property
    def name(self) -> str:
        marks = f"{self['split']}{self['split_seed'] or ''}-{self['protocol']}" + "-synthetic" * self["synthetic"]
        return f"{marks}-{self['fingerprints']['table'][:6]}"

    @property
    def title(self) -> str:
        seed = f" (split seed {self['split_seed']})" if self["split_seed"] else ""
        return "SYNTHETIC data, " * self["synthetic"] + f"split={self['split']}{seed}, protocol={self['protocol']}"

    @property
    def caveats(self) -> list[str]:
        return caveats(self["synthetic"], [self["protocol"]])

    @property
    def matches_study(self) -> bool:
        return (self["split"], self["protocol"], self["synthetic"]) == ("official", "test_selected", False)

    @cached_property
    def samples(self) -> pd.DataFrame:
        folder = self.runs[0].folder
        try:
            return read_samples(folder.samples)
        except (ValueError, FileNotFoundError):
            raise folder.damaged(folder.samples) from None

    def gaps(self) -> list[str]:
        """Combinations that a model lacks, of the channels, scenarios, seeds and folds that it has."""
        lines = []
        for groups in grouped(self.groups, lambda group: group.model):
            axes = ("scenario", "channel", "seed", "fold")
            have = {tuple(run.result[axis] for axis in axes) for group in groups for run in group.runs}
            scenarios, channels, seeds, folds = (sorted(set(values)) for values in zip(*have, strict=True))
            grid = itertools.product(scenarios, channels, seeds, range(FOLDS) if self["split"] == "cv" else folds)
            for same in grouped((point for point in grid if point not in have), lambda point: point[:2]):
                which = ", ".join(f"seed {seed} fold {fold}" for *_, seed, fold in same)
                lines.append(f"{same[0][0]} {same[0][1]} {groups[0].model}: {which}")
        return lines


def read_cohorts(root: Path) -> tuple[list[Cohort], list[str]]:
    """The cohorts under `root`, largest first, and the runs that were planned or begun but aren't finished."""
    folders = find_runs(root)
    read = (FinishedRun.read(folder) for folder in folders if folder.finished)
    runs = {(run.result["group"], run.result["seed"], run.result["fold"]): run for run in read}  # copies count once
    if not runs:
        raise InputError(f"Found no finished run under {root}. Train some, or give the folder that `out` named.")
    groups = [Group(same) for same in grouped((runs[key] for key in sorted(runs)), lambda run: run.result["group"])]
    order = {name: k for k, name in enumerate(KNOWN_MODELS)}
    groups.sort(key=lambda group: (order.get(group["model"], -1), group["model"], group["recipe"] or ""))

    def comparable(group: Group) -> Hashable:
        return group["fingerprints"]["table"], *(group[k] for k in ("split", "split_seed", "protocol", "synthetic"))

    cohorts = [Cohort(same) for same in grouped(groups, comparable)]
    for cohort in cohorts:
        _name_models(cohort.groups)
    unfinished = {
        folder.path.relative_to(root).as_posix() for folder in folders + planned_runs(root) if not folder.finished
    }
    return sorted(cohorts, key=lambda cohort: (-len(cohort.runs), cohort.name)), sorted(unfinished)


def _name_models(groups: list[Group]) -> None:
    """Add settings to the models' names until no two different models share one."""
    settings = pd.json_normalize(
        [{k: group["settings"][k] or {} for k in ("recipe", "epochs", "precision", "model")} for group in groups]
    )
    settings["init_from"] = [group["fingerprints"].get("init_from", "none")[:6] for group in groups]
    several_recipes = len({group["recipe"] for group in groups if group["model"] not in LINEAR}) > 1
    some_joint = len({group["scenario"] == JOINT for group in groups}) > 1
    for group in groups:
        marks = [group["recipe"]] * several_recipes + [JOINT] * (some_joint and group["scenario"] == JOINT)
        group.model = " ".join(filter(None, [group["model"], *marks]))
    for key in settings:
        for rows in grouped(range(len(groups)), lambda row: groups[row].model):
            if settings[key][rows].nunique() > 1:
                for row in rows:
                    groups[row].model += f" {key.split('.')[-1]}={str(settings[key][row]).removesuffix('.0')}"
    for same in grouped(groups, lambda group: (group.name, group["scenario"])):
        if len(same) > 1:  # other pixels, or another release
            for group in same:
                group.model += f" {group['group'][:6]}"
