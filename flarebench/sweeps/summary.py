"""What a sweep prints before it would run, and after it has."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from data_prep.plumbing import terminal
from flarebench.data.scenarios import JOINT
from flarebench.models.settings import LINEAR
from flarebench.runs.job import Job
from flarebench.runs.result import Result, judged, objective
from flarebench.runs.spec import caveats

WEIGHTS_MB = {"resnet50": 95, "googlenet": 23, "densenet121": 29, "resnet18": 45} | dict.fromkeys(LINEAR, 0)
OTHER_WEIGHTS_MB = 100
TABLES_MB = 3  # at the full dataset's size
RESUME_STATE = 8  # times the weights: two copies, each with two Adam moments and the best epoch
MOST_ROWS = 40
QUESTION = ["scenario", "split", "protocol"]
VALIDATION = "val Gini"
SCORES = (VALIDATION, "test Gini", "test TSS")


def dry_run(jobs: Sequence[Job], slots: int) -> str:
    pending = [job for job in jobs if not job.folder.finished]
    out = os.path.commonpath([job.out.absolute() for job in jobs])
    table = pd.DataFrame(
        {
            "state": _state(job),
            "fold": job.spec.fold,
            "settings": job.swept,
            "folder under out": job.folder.path.absolute().relative_to(out),
        }
        for job in jobs
    )
    sizes = sorted(WEIGHTS_MB.get(job.spec.model.name, OTHER_WEIGHTS_MB) for job in pending)
    needed = (sum(sizes) + TABLES_MB * len(sizes) + RESUME_STATE * sum(sizes[-slots:])) / 1000
    free = shutil.disk_usage(next(p for p in jobs[0].folder.path.absolute().parents if p.exists())).free / 1e9
    totals = (
        f"{len(jobs)} runs: {len(jobs) - len(pending)} done, {len(pending)} to run. "
        f"They need about {needed:.1f} GB of disk; {free:.1f} GB are free."
    )
    return f"{terminal.table_text(table.loc[:, table.astype(bool).any()])}\n\n{terminal.wrapped([totals])}"


def closing_table(jobs: Sequence[Job], failures: dict[Path, str]) -> str:
    finished = [(job, job.folder.read_result()) for job in jobs if job.folder.finished]
    failed = [job for job in jobs if not job.folder.finished]
    parts = [_ranked(finished), ""] if finished else []
    notes = caveats(any(job.synthetic for job in jobs), {job.spec.protocol for job in jobs})
    notes += sorted({problem for _, result in finished if (problem := result["wandb"]["problem"])})
    parts += [terminal.wrapped([note]) for note in notes]
    for job in failed:
        parts.append(terminal.wrapped([f"FAILED {job.name}: {failures.get(job.folder.path, 'no result')}"]))
        parts.append(f"  log: {job.folder.log}")
    devices = sorted({result["device"] for _, result in finished})
    where = f" on {', '.join(devices)}" if devices else ""
    again = f" {len(failed)} failed: the same command tries them again." if failed else ""
    parts.append(terminal.wrapped([f"{len(finished)} of {len(jobs)} runs finished{where}.{again}"]))
    if finished:
        parts += [f"Saved in {folder}" for folder in _homes([job for job, _ in finished])]
    return "\n".join(parts)


def _homes(jobs: list[Job]) -> list[str]:
    """Under each `out`, the deepest folder that holds all the runs."""
    outs = dict.fromkeys(job.out for job in jobs)
    return [os.path.commonpath([job.folder.path for job in jobs if job.out == out]) or "." for out in outs]


def _state(job: Job) -> str:
    if job.folder.finished:
        return "done"
    return "to resume" if job.folder.last.exists() else "to run"


def _ranked(finished: list[tuple[Job, Result]]) -> str:
    """A row for each group, best first among those that answer the same question."""
    runs = pd.DataFrame(_row(job, result) for job, result in finished)
    groups = runs.groupby(["group", *QUESTION, "channel", "model", "settings"], sort=False)
    table = groups.mean().assign(runs=groups.size()).reset_index()
    scores = [name for name in SCORES if name in table]
    notes = ["Means over each group's runs" + (" and the study's scenarios." if JOINT in set(table.scenario) else ".")]
    if scores[0] == VALIDATION and table.duplicated([*QUESTION, "channel", "model"]).any():
        scores = [VALIDATION]
        notes.append("Choose settings on validation scores; flarebench.report has the test scores.")

    questions = table.sort_values(scores, ascending=False).sort_values(QUESTION, kind="stable").groupby(QUESTION)
    best = questions.head(max(5, MOST_ROWS // questions.ngroups))
    if len(best) < len(table):
        notes.append(f"These are the best {len(best)} of {len(table)} groups.")
    named = ["scenario", *(name for name in ("split", "protocol") if best[name].nunique() > 1), "channel", "model"]
    named += ["settings"] if best.settings.any() else []
    cells = best[[*named, "runs"]].join(best[scores].map("{:z.3f}".format).replace("nan", "-"))
    return f"{terminal.table_text(cells)}\n{terminal.wrapped(notes)}"


def _row(job: Job, result: Result) -> dict[str, object]:
    spec = job.spec
    row: dict[str, object] = {"group": job.group, "channel": spec.channel, "model": spec.model.name}
    row |= {"scenario": spec.scenario, "split": spec.split, "protocol": spec.protocol, "settings": job.swept}
    if result["validation"]:
        row[VALIDATION] = objective(result)
    if result["test"]:
        row["test Gini"], row["test TSS"] = (judged(result, "test", score) for score in ("gini", "tss"))
    return row
