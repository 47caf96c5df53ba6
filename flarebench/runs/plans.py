"""Which runs a sweep was to make, so that those which never started can be named."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import xxhash
from filelock import FileLock

from data_prep.plumbing.files import write_text
from flarebench.data.splits import FOLDS
from flarebench.runs.folder import RunFolder, find_runs
from flarebench.runs.result import Result
from flarebench.runs.spec import Spec

PLANS = ".plans"


def write_plan(out: Path, runs: Collection[RunFolder]) -> None:
    text = "".join(sorted(f"{run.path.relative_to(out).as_posix()}\n" for run in runs))
    path = out / PLANS / f"{xxhash.xxh3_64_hexdigest(text.encode())}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        write_text(path, text)


def unfinished_runs(root: Path) -> list[RunFolder]:
    """The runs under `root` that were begun, or planned by a sweep into it or into a folder above, and not finished."""
    root = root.resolve()
    folders = set(find_runs(root))
    outs = {root, *root.parents[:3]} | {run.path.parents[3] for run in folders if len(run.path.parents) > 3}
    for out in outs:
        for plan in (out / PLANS).glob("*.txt"):
            folders |= {RunFolder(out / line) for line in plan.read_text(encoding="utf-8").splitlines()}
    inside = (run for run in folders if run.path.is_relative_to(root))
    return sorted((run for run in inside if not run.finished), key=lambda run: run.path)


def of_same_group(result: Result, folders: Collection[RunFolder]) -> list[RunFolder]:
    """Those of `folders` that differ from `result` only in seed or fold, as their names show."""
    spec, found = Spec.from_settings(result["settings"]), []
    for folder in folders:
        seed, _, name = folder.path.name.removeprefix("seed").partition("-")
        siblings = (replace(spec, seed=int(seed), fold=fold) for fold in range(FOLDS) if seed.isdigit())
        if any(sibling.hashes(result["fingerprints"])[0] == name for sibling in siblings):
            found.append(folder)
    return found
