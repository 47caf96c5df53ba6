"""A written report as one summary run in W&B."""

from pathlib import Path

from data_prep.plumbing.errors import InputError
from flarebench.reporting.report import PAGE, Report
from flarebench.training.tracking import Tracking, WandbRun, import_wandb


def publish(report: Report, out: Path, mode: str) -> str:
    """Log to the project of the report's runs, and say where it went."""
    first = report.sections[0].cohort.result
    tracking = Tracking(mode, first["wandb"]["project"], first["wandb"]["entity"])
    titles = [section.cohort.title for section in report.sections]
    names = {"name": f"report: {titles[0]}", "job_type": "report", "notes": "; ".join(titles)}
    with WandbRun(tracking, out, False, None, **names) as logged:
        with logged.forgiving():
            wandb = import_wandb()
            items: dict[str, object] = {"page": wandb.Html((out / PAGE).read_text(encoding="utf-8"), inject=False)}
            for section in report.sections:
                folder, prefix = report.folder(section, out), section.cohort.name
                for name, table in section.tables.items():
                    if table.shown is not None:  # all pairs may be more than the 200,000 rows that W&B takes
                        cells = table.shown if table.data is None else table.data
                        items[f"{prefix}/{name}"] = wandb.Table(dataframe=cells)
                items |= {
                    f"{prefix}/{name}": wandb.Image(str(folder / f"{name}.png"), caption=plot.caption)
                    for name, plot in section.plots.items()
                }
            if logged.run is not None:
                logged.run.log(items)
        where = logged.run and (Path(logged.run.dir).parent if logged.run.offline else logged.run.url)
    if logged.problem:
        raise InputError(f"The report is in {out}, but logging it failed. {logged.problem}")
    return f"W&B: {where or 'disabled'}"
