"""What a sweep prints before it would run, and after it has."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from flarebench.models.settings import LINEAR
from flarebench.runs.job import Job
from flarebench.runs.result import monitored
from flarebench.runs.spec import caveats

WEIGHTS_MB = {"resnet50": 95, "googlenet": 23, "densenet121": 29, "resnet18": 45} | dict.fromkeys(LINEAR, 0)
OTHER_WEIGHTS_MB = 100
TABLES_MB = 3  # at the full dataset's size
RESUME_STATE = 8  # times the weights: two copies, each with two Adam moments and the best epoch


def _axes(jobs: Sequence[Job]) -> pd.DataFrame:
    """The settings that tell these jobs apart, and always the main four."""
    table = pd.DataFrame([job.spec.flat() for job in jobs]).rename(columns={"model.name": "model"})
    main = ["scenario", "channel", "model", "seed"]
    varying = [key for key in table if key not in main and table[key].nunique() > 1]
    if "recipe.name" in varying:
        varying = [key for key in varying if key != "epochs" and not key.startswith("recipe.")] + ["recipe.name"]
    return table[main + varying].rename(columns={"recipe.name": "recipe"})


def dry_run(jobs: Sequence[Job], slots: int) -> str:
    pending = [job for job in jobs if not job.folder.finished]
    states = ["done" if job.folder.finished else "to resume" if job.folder.last.exists() else "to run" for job in jobs]
    table = _axes(jobs).assign(state=states, folder=[str(job.folder.path) for job in jobs])
    sizes = sorted(WEIGHTS_MB.get(job.spec.model.name, OTHER_WEIGHTS_MB) for job in pending)
    needed = (sum(sizes) + TABLES_MB * len(sizes) + RESUME_STATE * sum(sizes[-slots:])) / 1000
    free = shutil.disk_usage(next(p for p in jobs[0].folder.path.absolute().parents if p.exists())).free / 1e9
    return (
        f"{table.to_string(index=False, na_rep='-')}\n\n"
        f"{len(jobs)} runs: {len(jobs) - len(pending)} done, {len(pending)} to run. "
        f"They need about {needed:.1f} GB of disk; {free:.1f} GB are free."
    )


def closing_table(jobs: Sequence[Job], failures: dict[Path, str]) -> str:
    rows, problems, devices = [], set(), set()
    for job, axes in zip(jobs, _axes(jobs).to_dict("records"), strict=True):
        if not job.folder.finished:
            continue
        result = job.folder.read_result()
        devices.add(result["device"])
        problems.add(result["wandb"]["problem"])
        for scenario in monitored(result)[1]:
            row = axes | {"scenario": scenario if scenario == job.spec.scenario else f"joint: {scenario}"}
            for split, scores in (("val", result["validation"].get(scenario)), ("test", result["test"].get(scenario))):
                if scores:
                    row |= {f"{split} TSS": f"{scores['tss']:.3f}", f"{split} Gini": f"{scores['gini']:.3f}"}
            if test := result["test"].get(scenario):
                row["test events"] = f"{test['tp'] + test['fn']}/{test['samples']}"
            rows.append(row | {"folder": str(job.folder.path)})
    lines = [pd.DataFrame(rows).to_string(index=False, na_rep="-"), ""] if rows else []
    lines += caveats(any(job.synthetic for job in jobs), {job.spec.protocol for job in jobs})
    lines += sorted(problem for problem in problems if problem)
    failed = [job for job in jobs if not job.folder.finished]
    for job in failed:
        lines.append(f"FAILED {job.name}: {failures.get(job.folder.path, 'no result')}\n  log: {job.folder.log}")
    again = f" {len(failed)} failed: the same command tries them again." if failed else ""
    where = f" on {', '.join(sorted(devices))}" * bool(devices)
    return "\n".join([*lines, f"{len(jobs) - len(failed)} of {len(jobs)} runs finished{where}.{again}"])
