"""Run folders, sorted into what may be pooled (a group) and what may be compared (a cohort)."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pandas as pd

from data_prep.channels import CHANNELS
from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError, some
from flarebench.data.scenarios import SCENARIOS
from flarebench.data.splits import FOLDS
from flarebench.models.settings import KNOWN_MODELS
from flarebench.reporting.names import Name, name_groups, relabel
from flarebench.reporting.samples import describe_samples, find_pack
from flarebench.runs.damage import damaged_files
from flarebench.runs.ensemble import FinishedRun, finished_groups
from flarebench.runs.folder import find_runs
from flarebench.runs.plans import unfinished_runs
from flarebench.runs.result import Result
from flarebench.runs.spec import caveats

T = TypeVar("T")


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return list(found.values())


def in_channel_order(channels: Iterable[str]) -> list[str]:
    names = set(channels)
    return [name for name in CHANNELS if name in names] + sorted(names - set(CHANNELS))


@dataclass(eq=False)
class Group:
    """Runs that differ only in seed or fold."""

    runs: list[FinishedRun]
    name: Name

    @property
    def result(self) -> Result:
        """The first run's, for what all share."""
        return self.runs[0].result

    @property
    def folds(self) -> int:
        return len({run.result["fold"] for run in self.runs})

    @cached_property
    def repeats(self) -> list[list[FinishedRun]]:
        """Each run alone, or under `cv` each seed that has the same folds as the seed with most."""
        if self.result["split"] != "cv":
            return [[run] for run in self.runs]
        seeds = grouped(self.runs, lambda run: run.result["seed"])
        alike = grouped(seeds, lambda runs: tuple(run.result["fold"] for run in runs))
        return max(alike, key=lambda same: (len(same[0]), len(same)))


@dataclass
class Cohort:
    """Groups with the same table of samples, split and protocol."""

    groups: list[Group]
    data: Path | None = None  # where to look for the pack, before the places that the runs name

    @property
    def result(self) -> Result:
        return self.groups[0].result

    @property
    def runs(self) -> list[FinishedRun]:
        return [run for group in self.groups for run in group.runs]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(group.name.model for group in self.groups))

    @property
    def scenarios(self) -> list[str]:
        scored = {scenario for group in self.groups for scenario in group.result["test"]}
        return [name for name in SCENARIOS if name in scored] + sorted(scored - set(SCENARIOS))

    @property
    def name(self) -> str:
        result = self.result
        synthetic = "-synthetic" if result["synthetic"] else ""
        split = f"{result['split']}{result['split_seed'] or ''}"
        return f"{split}-{result['protocol']}{synthetic}-{result['fingerprints']['table'][:6]}"

    @property
    def title(self) -> str:
        result = self.result
        synthetic = "SYNTHETIC data, " if result["synthetic"] else ""
        seed = f" (split seed {result['split_seed']})" if result["split_seed"] else ""
        return f"{synthetic}split={result['split']}{seed}, protocol={result['protocol']}"

    @property
    def caveats(self) -> list[str]:
        return caveats(self.result["synthetic"], [self.result["protocol"]])

    @property
    def matches_study(self) -> bool:
        result = self.result
        return (result["split"], result["protocol"], result["synthetic"]) == ("official", "test_selected", False)

    @cached_property
    def pack(self) -> Pack | None:
        return find_pack([group.runs[0] for group in self.groups], self.data)

    @cached_property
    def samples(self) -> pd.DataFrame:
        return describe_samples(self.runs, self.pack)

    def gaps(self) -> list[str]:
        """Combinations that a model lacks, of the channels, scenarios, seeds and folds that it has."""
        lines = []
        for groups in grouped(self.groups, lambda group: group.name.model):
            results = [run.result for group in groups for run in group.runs]
            have = {(each["scenario"], each["channel"], each["seed"], each["fold"]) for each in results}
            scenarios, channels, seeds, folds = (sorted(set(values)) for values in zip(*have, strict=True))
            if self.result["split"] == "cv":
                folds = list(range(FOLDS))
            lacking = [point for point in itertools.product(scenarios, channels, seeds, folds) if point not in have]
            for same in grouped(lacking, lambda point: point[:2]):
                which = ", ".join(f"seed {seed} fold {fold}" for *_, seed, fold in same)
                lines.append(f"{same[0][0]} {same[0][1]} {groups[0].name.model}: {which}")
        return lines


def read_cohorts(root: Path, data: Path | None = None) -> tuple[list[Cohort], list[str]]:
    """The cohorts under `root`, largest first, and a line on each run that isn't reported in full."""
    groups = list(finished_groups(find_runs(root)).values())
    if not groups:
        raise InputError(f"Found no finished run under {root}. Train some, or give the folder that `out` named.")
    notes = [
        f"{folder.path.relative_to(root.resolve()).as_posix()} is not finished." for folder in unfinished_runs(root)
    ]
    for run in itertools.chain(*groups):
        for file in damaged_files(run.folder, run.result):
            if file != run.folder.best:  # the one file that a report does without
                raise run.folder.damaged(file)
            notes.append(str(run.folder.damaged(file)))
    untested = [runs[0].result for runs in groups if not runs[0].result["test"]]
    notes += [f"{result['channel']} {result['model']} has split=all, and so no test scores." for result in untested]
    groups = sorted((runs for runs in groups if runs[0].result["test"]), key=lambda runs: _model_order(runs[0].result))
    if not groups:
        raise InputError(f"The runs under {root} have split=all, and so no test scores. Train with split=cv for those.")
    cohorts = []
    for same in grouped(groups, lambda runs: _comparable(runs[0].result)):
        names = name_groups([runs[0].result for runs in same])
        cohorts.append(Cohort([Group(runs, name) for runs, name in zip(same, names, strict=True)], data))
    return sorted(cohorts, key=lambda cohort: (-len(cohort.runs), cohort.name)), notes


def narrow(cohorts: list[Cohort], patterns: Sequence[str], labels: Mapping[str, str]) -> list[Cohort]:
    """Only the groups that match one of `patterns`, if there are any, under the user's labels."""
    names = [group.name for cohort in cohorts for group in cohort.groups]
    for pattern in patterns:
        if not any(name.matches(pattern) for name in names):
            keys = dict.fromkeys(name.key for name in names)
            raise InputError(f"--only '{pattern}' matches nothing. Use * as a wildcard, on: {some(keys, 20)}.")
    narrowed = []
    for cohort in cohorts:
        kept = [group for group in cohort.groups if not patterns or any(map(group.name.matches, patterns))]
        if kept:
            narrowed.append(Cohort([Group(group.runs, relabel(group.name, labels)) for group in kept], cohort.data))
    return narrowed


def _model_order(result: Result) -> tuple[int, str, str]:
    model = result["model"]
    return KNOWN_MODELS.index(model) if model in KNOWN_MODELS else -1, model, result["recipe"] or ""


def _comparable(result: Result) -> Hashable:
    table = result["fingerprints"]["table"]
    return table, result["split"], result["split_seed"], result["protocol"], result["synthetic"]
