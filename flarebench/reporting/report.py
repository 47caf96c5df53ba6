"""Building a report from run folders, and writing its files."""

import base64
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib
from jinja2 import Environment, PackageLoader

from data_prep.plumbing import terminal
from data_prep.plumbing.errors import InputError, counted
from data_prep.plumbing.files import csv_text
from data_prep.plumbing.outputs import Outputs
from flarebench.reporting.answer import answer, missing, remarks
from flarebench.reporting.cohorts import Cohort, narrow, read_cohorts
from flarebench.reporting.figures import RC, Plot, all_plots
from flarebench.reporting.findings import Findings, investigate
from flarebench.reporting.names import relabel
from flarebench.reporting.request import Request
from flarebench.reporting.tables import Table, all_tables
from flarebench.reporting.tables.latex import latex

PAGE = "index.html"
FORMATS = ("png", "pdf")
MOST_NOTES = 3  # in the terminal
IN_TERMINAL = ("scenario", "best model", "Gini", "tied with")


@dataclass
class Section:
    """All that the report says of one cohort."""

    cohort: Cohort
    answer: list[str]
    remarks: list[str]
    missing: list[str]
    tables: dict[str, Table]
    plots: dict[str, Plot]
    scope: str  # for the captions of tables that travel without the page

    def table_files(self) -> dict[str, str]:
        """The text of each table's files, by name."""
        marks = {"protocol": self.cohort.result["protocol"], "synthetic": self.cohort.result["synthetic"]}
        files = {}
        for name, table in self.tables.items():
            if table.data is not None:
                files[f"{name}.csv"] = csv_text(table.data.assign(**marks))
            if table.shown is not None and table.printed:
                files[f"{name}.tex"] = latex(table, f"({self.scope})")
        return files

    def summary(self) -> str:
        heading = terminal.wrapped(
            [f"{self.cohort.title}, {counted(len(self.cohort.runs), 'run')}", *self.cohort.caveats]
        )
        parts = [heading, terminal.wrapped(self.answer + self.remarks)]
        best = self.tables["best"].shown
        if best is not None and len(best) > 1:
            parts.append(terminal.table_text(best.filter(IN_TERMINAL)))
        if self.missing:
            parts.append(_first_few([f"Missing: {line}" for line in self.missing], "gaps"))
        return "\n\n".join(parts)


@dataclass
class Report:
    sections: list[Section]
    notes: list[str]  # on runs that are unfinished, or not reported in full

    def summary(self) -> str:
        notes = [_first_few(self.notes, "runs that are unfinished or left out")] if self.notes else []
        return "\n\n".join([section.summary() for section in self.sections] + notes)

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
        templates = Environment(loader=PackageLoader("flarebench.reporting", "page"), autoescape=True)
        return templates.get_template("index.html").render(report=self, images=images)


@matplotlib.rc_context(RC)
def build_report(runs: Path | str, request: Request | None = None) -> Report:
    request = request or Request()
    cohorts, notes = read_cohorts(Path(runs), request.data)
    cohorts = narrow(cohorts, request.only, request.labels)
    request.check(cohorts)
    outsiders = [replace(outsider, name=relabel(outsider.name, request.labels)) for outsider in request.outsiders]
    found = [investigate(cohort, outsiders, request.by, request.event_rates) for cohort in cohorts]
    joined = {outsider.name for findings in found for outsider in findings.outsiders}
    for outsider in outsiders:
        if outsider.name not in joined:
            example = found[0].analyses[0].best
            raise InputError(
                f"{outsider.name.key} has no forecast for a test sample and scenario of these runs. "
                f"Use their ids and scenarios, such as {example.samples.id.iloc[0]} and {example.scenario}."
            )
    return Report([_section(findings) for findings in found], notes)


def _section(findings: Findings) -> Section:
    scope = findings.cohort.title
    if any(analysis.narrowed for analysis in findings.analyses):
        scope += "; scores are on the samples that the outside forecasts also have"
    words = answer(findings), remarks(findings), missing(findings)
    return Section(findings.cohort, *words, all_tables(findings), all_plots(findings), scope)


def _first_few(lines: list[str], what: str) -> str:
    more = [f"The page lists all {len(lines)} {what}."] if len(lines) > MOST_NOTES else []
    return terminal.wrapped(lines[:MOST_NOTES] + more)


@matplotlib.rc_context(RC)
def _save(plot: Plot, path: Path, outputs: Outputs) -> None:
    with outputs.writing(path) as partial:
        plot.figure.savefig(partial, format=path.suffix[1:])
    plot.figure.set_layout_engine("none")  # the slowest step, and the same for every format
