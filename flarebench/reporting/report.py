"""Building a report from run folders, and writing its files."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader

from data_prep.plumbing.files import csv_text
from data_prep.plumbing.outputs import Outputs
from flarebench.models.settings import STATS
from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import Cohort, read_cohorts
from flarebench.reporting.data_figures import data_figures
from flarebench.reporting.score_figures import score_figures
from flarebench.reporting.style import GREY, RC, Plot
from flarebench.reporting.tables import Table, all_tables, answer

PAGE = "index.html"
FORMATS = ("png", "pdf")
MOST_NOTES = 3


@dataclass
class Section:
    """All that the report says of one cohort."""

    cohort: Cohort
    answers: list[dict[str, Any]]
    missing: list[str]
    tables: dict[str, Table]
    plots: dict[str, Plot]

    def table_files(self) -> dict[str, str]:
        """The text of each table's files, by name."""
        marks = {"protocol": self.cohort["protocol"], "synthetic": self.cohort["synthetic"]}
        files = {}
        for name, table in self.tables.items():
            files[f"{name}.csv"] = csv_text(table.data.assign(**marks))
            if table.shown is not None and name != "runs":
                files[f"{name}.tex"] = table.latex(f"({self.cohort.title})")
        return files


@dataclass
class Report:
    sections: list[Section]
    notes: list[str]  # on runs that are unfinished, or not reported in full

    def summary(self) -> str:
        lines = []
        for section in self.sections:
            lines += [f"{section.cohort.title}, {len(section.cohort.runs)} runs", *section.cohort.caveats]
            for item in section.answers:
                lines.append(f"  {item['scenario']} ({item['basis']})")
                lines += [f"    best {v['score']}: {v['best']}, {v['value']}; {v['ties']}" for v in item["verdicts"]]
            lines += [f"  Missing: {line}" for line in section.missing[:5]]
            lines += [f"  The page lists all {len(section.missing)} gaps."] * (len(section.missing) > 5)
        lines += self.notes[:MOST_NOTES]
        if len(self.notes) > MOST_NOTES:
            lines.append(f"The page lists all {len(self.notes)} runs that are unfinished or left out.")
        return "\n".join(lines)

    def folder(self, section: Section, out: Path) -> Path:
        return out if len(self.sections) == 1 else out / section.cohort.name

    def write(self, out: Path) -> Path:
        """Write the page and each table and figure, and remove those that an earlier report left in `out`."""
        texts: dict[Path, str] = {}
        figures: dict[Path, Plot] = {}
        for section in self.sections:
            folder = self.folder(section, out)
            texts |= {folder / name: text for name, text in section.table_files().items()}
            figures |= {folder / f"{name}.{form}": plot for name, plot in section.plots.items() for form in FORMATS}
        paths = [out / PAGE, *texts, *figures]
        outputs = Outputs(out, "report")
        outputs.claim(*paths)
        for path, text in texts.items():
            outputs.write_text(path, text)
        for path, plot in figures.items():
            _save(plot, path, outputs)
        outputs.write_text(out / PAGE, self._page(out))
        outputs.keep_only(paths)
        return out / PAGE

    def _page(self, out: Path) -> str:
        images = {}
        for section in self.sections:
            for name in section.plots:
                png = self.folder(section, out) / f"{name}.png"
                images[section.cohort.name, name] = base64.b64encode(png.read_bytes()).decode()
        templates = Environment(loader=PackageLoader("flarebench.reporting", "."), autoescape=True)
        return templates.get_template("page.html").render(report=self, images=images)


@matplotlib.rc_context(RC)
def build_report(runs: Path | str) -> Report:
    cohorts, notes = read_cohorts(Path(runs))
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
    return Report(sections, notes)


@matplotlib.rc_context(RC)
def _save(plot: Plot, path: Path, outputs: Outputs) -> None:
    with outputs.writing(path) as partial:
        plot.figure.savefig(partial, format=path.suffix[1:])
    plot.figure.set_layout_engine("none")  # the slowest step, and the same for every format
