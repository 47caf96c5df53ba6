"""Building a report from run folders, and writing its files."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader

from data_prep.plumbing.files import atomic, write_csv, write_text
from flarebench.models.settings import STATS
from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import Cohort, read_cohorts
from flarebench.reporting.data_figures import data_figures
from flarebench.reporting.score_figures import score_figures
from flarebench.reporting.style import GREY, RC, Plot
from flarebench.reporting.tables import Table, all_tables, answer

PAGE = "index.html"
MANIFEST = ".files"


@dataclass
class Section:
    """All that the report says of one cohort."""

    cohort: Cohort
    answers: list[dict[str, Any]]
    missing: list[str]
    tables: dict[str, Table]
    plots: dict[str, Plot]


@dataclass
class Report:
    sections: list[Section]
    unfinished: list[str]

    def summary(self) -> str:
        lines = []
        for section in self.sections:
            lines += [f"{section.cohort.title}, {len(section.cohort.runs)} runs", *section.cohort.caveats]
            for item in section.answers:
                lines.append(f"  {item['scenario']} ({item['basis']})")
                lines += [f"    best {v['score']}: {v['best']}, {v['value']}; {v['ties']}" for v in item["verdicts"]]
            lines += [f"  Missing: {line}" for line in section.missing[:5]]
            lines += [f"  The page lists all {len(section.missing)} gaps."] * (len(section.missing) > 5)
        return "\n".join(lines + [f"{len(self.unfinished)} runs are not finished."] * bool(self.unfinished))

    def folder(self, section: Section, out: Path) -> Path:
        return out if len(self.sections) == 1 else out / section.cohort.name

    def write(self, out: Path) -> Path:
        """Write the page and each table and figure, and remove those that an earlier report left in `out`."""
        written, images = [], {}
        for section in self.sections:
            folder, cohort = self.folder(section, out), section.cohort
            marks = {"protocol": cohort["protocol"], "synthetic": cohort["synthetic"]}
            for name, table in section.tables.items():
                written.append(folder / f"{name}.csv")
                write_csv(written[-1], table.data.assign(**marks), sync=False)
                if table.shown is not None and name != "runs":
                    written.append(folder / f"{name}.tex")
                    write_text(written[-1], table.latex(f"({cohort.title})"), sync=False)
            for name, plot in section.plots.items():
                written += [folder / f"{name}.png", folder / f"{name}.pdf"]
                images[cohort.name, name] = base64.b64encode(_save(plot, *written[-2:])).decode()
        template = Environment(loader=PackageLoader("flarebench.reporting", "."), autoescape=True).get_template(
            "page.html"
        )
        write_text(out / PAGE, template.render(report=self, images=images))
        names = {path.relative_to(out).as_posix() for path in written}
        earlier = (out / MANIFEST).read_text(encoding="utf-8").splitlines() if (out / MANIFEST).exists() else []
        for name in set(earlier) - names:
            (out / name).unlink(missing_ok=True)
        write_text(out / MANIFEST, "\n".join(sorted(names)))
        return out / PAGE


@matplotlib.rc_context(RC)
def build_report(runs: Path | str) -> Report:
    cohorts, unfinished = read_cohorts(Path(runs))
    sections = []
    for cohort in cohorts:
        analyses = analyse(cohort)
        plots = data_figures(cohort.samples) + score_figures(cohort, analyses)
        for plot in plots:
            if cohort["synthetic"] or not plot.name.startswith(("figure1", "figure2", "figure3")):
                plot.figure.suptitle(cohort.title, fontsize=8, color=GREY)
        missing = cohort.gaps()
        if not any(group["model"] == STATS for group in cohort.groups):
            missing.append("the baseline that shows what a network adds; run the same sweep with model=stats")
        tables = {table.name: table for table in all_tables(cohort, analyses)}
        sections.append(Section(cohort, [answer(a) for a in analyses], missing, tables, {p.name: p for p in plots}))
    return Report(sections, unfinished)


@matplotlib.rc_context(RC)
def _save(plot: Plot, png: Path, pdf: Path) -> bytes:
    for path in (png, pdf):
        with atomic(path, sync=False) as partial:
            plot.figure.savefig(partial, format=path.suffix[1:])
        plot.figure.set_layout_engine("none")  # the slowest step, and the same for both
    return png.read_bytes()
