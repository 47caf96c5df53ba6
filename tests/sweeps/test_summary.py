import io
import os
import sys

import numpy as np
import pandas as pd
import pytest

from data_prep.plumbing import terminal
from flarebench.sweeps.axes import swept_settings
from tests.helpers import plan, recipe, results


def test_a_sweep_ends_with_a_ranked_row_for_each_group(sweep):
    out, _, done = sweep
    assert max(len(line) for line in (done.stdout + done.stderr).splitlines() if str(out) not in line) <= 100
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith("m_vs_0")]
    assert len(rows) == 4 and f"Saved in {out / 'm_vs_0'}\n" in done.stdout
    for _, channel, model, runs, validation, test, _ in rows:
        own = [result for result in results(out).values() if (result["channel"], result["model"]) == (channel, model)]
        means = [np.mean([result[split]["m_vs_0"]["gini"] for result in own]) for split in ("validation", "test")]
        assert runs == "2" and [float(validation), float(test)] == pytest.approx(means, abs=1e-3)
    assert [row[4] for row in rows] == sorted((row[4] for row in rows), key=float, reverse=True)


def test_only_what_tells_one_models_jobs_apart_is_named(pack, tmp_path):
    jobs = [
        plan(pack, tmp_path, recipe=each) for each in (recipe(), recipe(lr=0.01), recipe(name="paper", flips=False))
    ]
    jobs += [plan(pack, tmp_path, "stats", seed=seed) for seed in (0, 1)]
    assert swept_settings(jobs) == ["recipe=fast lr=0.001", "recipe=fast lr=0.01", "recipe=paper", "", ""]
    assert swept_settings(jobs[:1], searched={"recipe.lr"}) == ["lr=0.001"]


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_text_fits_the_terminal(columns, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setitem(os.environ, "COLUMNS", str(columns))
    table = terminal.table_text(pd.DataFrame({"model": ["[red]" + "x" * 150], "Gini": ["0.512"]}))
    assert "[red]" in table and "0.512" in table and table.count("x") == 150
    assert columns - 45 < max(map(len, f"{table}\n{terminal.wrapped(['word ' * 90])}".splitlines())) <= columns
