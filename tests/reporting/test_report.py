import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from data_prep.plumbing.errors import InputError
from flarebench.report import main
from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import read_cohorts
from flarebench.reporting.report import Report, build_report
from flarebench.runs.plans import write_plan
from tests.helpers import plan, read_csv, recipe, refused, results, run, trained, wandb_records, wandb_values


@pytest.fixture(scope="module")
def report(sweep, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    return out, run("flarebench.report", sweep[0], "--out", out, "--wandb")


@pytest.fixture(scope="module")
def cross_validated(pack, tmp_path_factory):
    out = tmp_path_factory.mktemp("cv")
    for channel, folds in (("94", 5), ("magnetogram", 5), ("211", 2)):
        for fold in range(folds):
            trained(pack, out, "stats", channel=channel, scenario="joint", split="cv", fold=fold)
    return out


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
    assert "ranking unsupported" in done.stdout
    scores = read_csv(out / "scores.csv").set_index("group")
    runs = pd.DataFrame({"group": r["group"]} | r["test"]["m_vs_0"] for r in results(sweep[0]).values())
    expected = runs.assign(optimism=runs.best_tss - runs.tss).groupby("group")
    for name in ("tss", "gini", "hss", "pr_auc", "brier_skill", "optimism"):
        np.testing.assert_allclose(scores[name], expected[name].mean()[scores.index])
    np.testing.assert_allclose(scores.gini_sd, expected.gini.std()[scores.index])
    assert scores.gini_low.isna().all(), "three event regions support no interval"
    assert set(read_csv(out / "gains.csv").over) == {"94 stats", "211 stats", "date only"}
    assert len(read_csv(out / "ensembles.csv")) == 4


def test_wandb_gets_one_summary_run(report):
    records = wandb_records(report[0])
    logged = wandb_values(records["history"][0].item)
    assert (records["run"][0].project, records["run"][0].job_type) == ("flarebench", "report")
    assert {"image-file", "table-file"} <= {value for key, value in logged.items() if key.endswith("_type")}


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_the_page_is_self_contained_and_sorts(report, tmp_path):
    probe = """<script>onload = () => {
      const table = document.querySelector("table.runs"), header = table.rows[0].cells[9], orders = [];
      for (const _ of [0, 1]) {
        header.click();
        orders.push([...table.tBodies[0].rows].map(row => +row.cells[9].textContent));
      }
      document.title = JSON.stringify([orders, [...document.images].map(image => image.naturalWidth)]);
    }</script>"""
    page = (report[0] / "index.html").read_text()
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
    (up, down), widths = json.loads(re.search("<title>(.*)</title>", dom)[1])
    assert len(up) == 8 and up == sorted(up) == down[::-1] != down
    assert len(widths) == 10 and min(widths) > 300


def test_cv_pools_folds_and_sets_a_partial_group_apart(cross_validated):
    (cohort,), _ = read_cohorts(cross_validated)
    analysis = next(a for a in analyse(cohort) if a.scenario == "m_vs_c")
    rows = {entry.row["channel"]: entry.row for entry in analysis.entries}
    pooled = pd.concat(map(read_csv, cross_validated.glob("joint/94/*/*/predictions.csv")))
    pooled = pooled.query("split == 'test' and scenario == 'm_vs_c'")
    assert rows["94"]["samples"] == len(pooled) == pooled.id.nunique() == 48
    assert rows["94"]["gini"] == pytest.approx(2 * roc_auc_score(pooled.label, pooled.probability) - 1)
    assert rows["94"]["gini_low"] < rows["94"]["gini"] < rows["94"]["gini_high"]
    assert not rows["211"]["compared"] and len(analysis.comparisons) == 2
    assert cohort.gaps() == ["joint 211 stats: seed 0 fold 2, seed 0 fold 3, seed 0 fold 4"]
    persistence = next(row for row in analysis.baselines if row["forecast"] == "persistence")
    assert (persistence["samples"], persistence["of"], persistence["tss"]) == (24, 48, 1)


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
    assert r"\$\textbackslash x\_\%\&" in latex and r"protocol=strict" in latex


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
