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
from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError
from flarebench.data.scenarios import JOINT
from flarebench.data.splits import FOLDS
from flarebench.models.parts import TARGET
from flarebench.models.settings import KNOWN_MODELS, LINEAR
from flarebench.reporting.samples import describe_samples, find_pack
from flarebench.runs.damage import damaged_files
from flarebench.runs.ensemble import FinishedRun, finished_groups
from flarebench.runs.folder import find_runs
from flarebench.runs.plans import unfinished_runs
from flarebench.runs.spec import Spec, caveats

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
        return self.runs[0].result[key]  # type: ignore[literal-required]

    @property
    def name(self) -> str:
        return f"{self['channel']} {self.model or self['model']}"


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
    def pack(self) -> Pack | None:
        return find_pack([group.runs[0] for group in self.groups])

    @cached_property
    def samples(self) -> pd.DataFrame:
        return describe_samples(self.runs, self.pack)

    def gaps(self) -> list[str]:
        """Combinations that a model lacks, of the channels, scenarios, seeds and folds that it has."""
        lines = []
        for groups in grouped(self.groups, lambda group: group.model):
            results = [run.result for group in groups for run in group.runs]
            have = {(each["scenario"], each["channel"], each["seed"], each["fold"]) for each in results}
            scenarios, channels, seeds, folds = (sorted(set(values)) for values in zip(*have, strict=True))
            grid = itertools.product(scenarios, channels, seeds, range(FOLDS) if self["split"] == "cv" else folds)
            for same in grouped((point for point in grid if point not in have), lambda point: point[:2]):
                which = ", ".join(f"seed {seed} fold {fold}" for *_, seed, fold in same)
                lines.append(f"{same[0][0]} {same[0][1]} {groups[0].model}: {which}")
        return lines


def read_cohorts(root: Path) -> tuple[list[Cohort], list[str]]:
    """The cohorts under `root`, largest first, and a line on each run that isn't reported in full."""
    groups = [Group(runs) for runs in finished_groups(find_runs(root)).values()]
    if not groups:
        raise InputError(f"Found no finished run under {root}. Train some, or give the folder that `out` named.")
    notes = [
        f"{folder.path.relative_to(root.resolve()).as_posix()} is not finished." for folder in unfinished_runs(root)
    ]
    for run in (run for group in groups for run in group.runs):
        for file in damaged_files(run.folder, run.result):
            if file != run.folder.best:  # the one file that a report does without
                raise run.folder.damaged(file)
            notes.append(str(run.folder.damaged(file)))
    notes += [f"{group.name} has split=all, and so no test scores." for group in groups if not group["test"]]
    groups = [group for group in groups if group["test"]]
    if not groups:
        raise InputError(f"The runs under {root} have split=all, and so no test scores. Train with split=cv for those.")
    order = {name: k for k, name in enumerate(KNOWN_MODELS)}
    groups.sort(key=lambda group: (order.get(group["model"], -1), group["model"], group["recipe"] or ""))

    def comparable(group: Group) -> Hashable:
        return group["fingerprints"]["table"], *(group[k] for k in ("split", "split_seed", "protocol", "synthetic"))

    cohorts = [Cohort(same) for same in grouped(groups, comparable)]
    for cohort in cohorts:
        _name_models(cohort.groups)
    return sorted(cohorts, key=lambda cohort: (-len(cohort.runs), cohort.name)), notes


def _name_models(groups: list[Group]) -> None:
    """Add settings to the models' names until no two different models share one."""
    settings = pd.DataFrame([Spec.from_settings(group["settings"]).flat() for group in groups])
    settings = settings.drop(columns=["channel", "scenario", "seed", "fold"]).fillna("default")
    for key in ("init_from", "own_code", "edited_code"):
        settings[key] = [group["fingerprints"].get(key, "none")[:6] for group in groups]
    several_recipes = len({group["recipe"] for group in groups if group["model"] not in LINEAR}) > 1
    some_joint = len({group["scenario"] == JOINT for group in groups}) > 1
    for group in groups:
        marks = [group["recipe"]] * several_recipes + [JOINT] * (some_joint and group["scenario"] == JOINT)
        group.model = " ".join(filter(None, [group["model"], *marks]))
    for key in sorted(settings, key=lambda key: not key.endswith(TARGET)):  # a part before its arguments
        for rows in grouped(range(len(groups)), lambda row: groups[row].model):
            values = settings[key][rows]
            if values.nunique() > 1:
                for row in rows:
                    groups[row].model += _mark(key, values[row])
    for same in grouped(groups, lambda group: (group.name, group["scenario"])):
        if len(same) > 1:  # other pixels, or another release
            for group in same:
                group.model += f" {group['group'][:6]}"


def _mark(key: str, value: str) -> str:
    """Such as ` lr=0.001` or ` loss=Focal`."""
    if value == "default":
        return ""
    if key.endswith(TARGET):
        return f" {key.split('.')[-2]}={value.rpartition('.')[2]}"
    return f" {key.rpartition('.')[2]}={value}"
