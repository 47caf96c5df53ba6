import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from data_prep.plumbing.errors import InputError
from flarebench.report import main
from flarebench.reporting.report import Report, build_report
from flarebench.runs.plans import write_plan
from tests.helpers import plan, read_csv, recipe, refused, results, run, trained, wandb_records, wandb_values
from tests.reporting.conftest import gini, held_out


@pytest.fixture(scope="module")
def report(sweep, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    return out, run("flarebench.report", sweep[0], "--out", out, "--wandb")


@pytest.fixture(scope="module")
def small_report(pack, tmp_path_factory):
    runs = tmp_path_factory.mktemp("small")
    trained(pack, runs, "stats")
    (section,) = build_report(runs).sections
    return Report([replace(section, plots={"roc": section.plots["roc"]})], [])


def test_files_and_numbers(report, sweep):
    out, done = report
    for name in ("figure1_flux", "figure2_classes", "figure3_months", "figure4_tss", "figure5_gini", "roc", "learning"):
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "SYNTHETIC" in done.stdout and "SYNTHETIC" in (out / "table4_m_vs_0.tex").read_text()
    assert done.stdout.count("No difference can be tested") == 1 and max(map(len, done.stdout.splitlines()[:-1])) <= 100
    scores = read_csv(out / "scores.csv").set_index("group")
    runs = pd.DataFrame({"group": r["group"]} | r["test"]["m_vs_0"] for r in results(sweep[0]).values())
    expected = runs.assign(optimism=runs.best_tss - runs.tss).groupby("group")
    for name in ("tss", "gini", "hss", "pr_auc", "brier_skill", "optimism"):
        np.testing.assert_allclose(scores[name], expected[name].mean()[scores.index])
    np.testing.assert_allclose(scores.gini_sd, expected.gini.std()[scores.index])
    assert scores.gini_low.isna().all(), "three event regions support no interval"
    assert set(read_csv(out / "gains.csv").over) == {"94 stats", "211 stats", "date only"}
    assert len(read_csv(out / "ensembles.csv")) == 4
    contents = [path.read_bytes() for path in out.glob("*.*")]
    assert len(set(contents)) == len(contents)


def test_figures_fit_a_column_or_two_and_a_model_keeps_its_colour(cv_report):
    (section,) = cv_report.sections
    colours = set()
    for plot in section.plots.values():
        assert plot.figure.get_figwidth() in (3.4, 7.0)
        for legend in plot.figure.legends:
            for key, text in zip(legend.legend_handles, legend.texts, strict=True):
                if text.get_text().startswith("Pixel statistics"):
                    colours.add(to_hex(key.get_color() if isinstance(key, Line2D) else key.get_facecolor()))
    assert len(colours) == 1
    assert section.plots["channels"].figure.axes[0].get_yticklabels()[0].get_text() == "94 Å"


def test_wandb_gets_one_summary_run(report):
    records = wandb_records(report[0])
    logged = wandb_values(records["history"][0].item)
    assert (records["run"][0].project, records["run"][0].job_type) == ("flarebench", "report")
    assert {"image-file", "table-file"} <= {value for key, value in logged.items() if key.endswith("_type")}


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_the_page_is_self_contained_and_sorts_and_filters(cv_report, tmp_path):
    probe = """<script>onload = () => {
      const box = document.querySelector(".runs"), header = box.querySelectorAll("th")[8], found = [];
      const visible = () => [...box.querySelector("tbody").rows].filter(row => !row.hidden);
      const choose = (field, value) => {
        box.querySelector(field).value = value;
        box.querySelector(field).dispatchEvent(new Event("input", { bubbles: true }));
        found.push(visible().length);
      };
      found.push(visible().length);
      box.querySelector(".more").click();
      found.push(visible().length);
      choose("select", "M vs C");
      choose("input", "211");
      choose("input", "");
      for (const _ of [0, 1]) {
        header.click();
        found.push(visible().map(row => +row.cells[8].textContent));
      }
      const targets = [...document.querySelectorAll("nav a")].map(a => !!document.getElementById(a.hash.slice(1)));
      document.title = JSON.stringify([found, targets, [...document.images].map(image => image.naturalWidth)]);
    }</script>"""
    page = cv_report.write(tmp_path / "report").read_text()
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    (tmp_path / "page.html").write_text(page + probe)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    browser = [
        "chromium",
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        *quiet,
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    browser += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(browser, capture_output=True, text=True, timeout=90, check=True).stdout
    (*counts, up, down), targets, widths = json.loads(re.search("<title>(.*)</title>", dom)[1])
    assert counts == [20, 60, 12, 2, 12] and up == sorted(up) == down[::-1] != down
    assert len(targets) > 5 and all(targets)
    assert len(widths) == len(cv_report.sections[0].plots) and min(widths) > 300


def test_cv_pools_folds_and_sets_a_partial_group_apart(cv_report, cross_validated):
    (section,) = cv_report.sections
    rows = section.tables["scores"].data.query("scenario == 'm_vs_c'").set_index("channel")
    pooled = held_out(cross_validated, "94").query("scenario == 'm_vs_c'")
    assert rows.samples["94"] == len(pooled) == pooled.id.nunique() == 48
    assert rows.gini["94"] == pytest.approx(gini(pooled))
    assert rows.gini_low["94"] < rows.gini["94"] < rows.gini_high["94"]
    assert not rows.compared["211"] and len(section.tables["comparisons"].data.query("scenario == 'm_vs_c'")) == 2
    assert section.missing == ["joint 211 stats: seed 0 fold 2, seed 0 fold 3, seed 0 fold 4"]
    persistence = section.tables["baselines"].data.set_index(["scenario", "forecast"]).loc["m_vs_c", "persistence"]
    assert (persistence.samples, persistence.of, persistence.tss) == (24, 48, 1)


def test_every_scenario_that_was_run_appears(pack, tmp_path):
    trained(pack, tmp_path, "stats")
    trained(pack, tmp_path, "physical", scenario="m_plus")
    (section,) = build_report(tmp_path).sections
    for name in ("ranking", "roc"):
        assert [axes.get_title() for axes in section.plots[name].figure.axes] == ["M vs 0", "M or stronger"]
    assert len(section.plots["ranking"].figure.axes[0].get_yticks()) == 3 and "mean_gini" not in section.tables
    assert section.answer[-1].startswith("1 more can't be ranked")
    assert list(section.tables["table5_m_plus"].shown) == ["score", "channel", "Physical features"]


def test_groups_and_protocols_stay_apart_and_text_stays_text(pack, tmp_path):
    runs, hostile = tmp_path / "runs", r"<b>$\x_%&"
    for changes in ({"name": hostile}, {}, {"lr": 0.002}):
        trained(pack, runs, recipe=recipe(**changes), epochs=1)
    trained(pack, runs, "stats", protocol="test_selected")
    write_plan(runs, {plan(pack, runs, seed=7).folder})
    report = build_report(runs)
    strict, selected = report.sections
    assert set(strict.cohort.models) == {f"resnet18 {hostile}", "resnet18 fast lr=0.001", "resnet18 fast lr=0.002"}
    assert "model=stats" in strict.missing[0] and "flatters" in selected.cohort.caveats[1]
    page = report.write(tmp_path / "out").read_text()
    assert "seed7-" in page and "&lt;b&gt;$" in page and hostile not in page
    latex = (tmp_path / "out" / strict.cohort.name / "table4_m_vs_0.tex").read_text()
    assert r"\$\textbackslash{}x\_\%\&" in latex.replace(r"\allowbreak{}", "") and r"protocol=strict" in latex


def test_the_studys_ranges_show_only_under_its_protocol(report, pack, tmp_path):
    assert "The study reports" not in (report[0] / "index.html").read_text()
    folder = trained(pack, tmp_path, "stats", protocol="test_selected")
    folder.result.write_text(json.dumps(folder.read_result() | {"synthetic": False}))
    (section,) = build_report(tmp_path).sections
    assert "best 0.86" in section.tables["table4_m_vs_0"].caption and "optimism" not in section.tables["details"].shown
    assert section.plots["figure4_tss"].figure.axes[0].patches[0].get_y() == 0.80


@pytest.mark.parametrize("name", ["index.html", "scores.csv", "table4_m_vs_0.tex", "roc.pdf"])
def test_a_users_file_is_refused_before_anything_is_written(name, small_report, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} exists"):
        small_report.write(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_report_replaces_and_removes_only_its_own_files(small_report, tmp_path):
    out = tmp_path / "out"
    small_report.write(out)
    theirs = [tmp_path / "outside.txt", out / "notes.txt", out / "roc.pdf"]
    for path in theirs:
        path.write_text("mine")
    (out / ".files").write_text("../outside.txt\nnotes.txt")
    Report([replace(small_report.sections[0], plots={})], []).write(out)
    assert not (out / "roc.png").exists() and (out / "scores.csv").exists()
    assert all(path.read_text() == "mine" for path in theirs)


def test_no_runs_and_damaged_runs(sweep, tmp_path):
    assert "no finished run" in refused(main, tmp_path)
    folder = next(sweep[0].glob("m_vs_0/94/stats/seed0-*"))
    rows = shutil.copytree(folder, tmp_path / "run", symlinks=True) / "predictions.csv"
    rows.write_text("".join(rows.read_text().splitlines(keepends=True)[:-2]))
    assert "predictions.csv is missing or damaged" in refused(main, tmp_path)
