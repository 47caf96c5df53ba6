import re
import shutil
import subprocess

import pandas as pd
import pytest

from flarebench.reporting.tables import Table
from flarebench.reporting.tables.latex import latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_tables_compile_and_fit_an_article(cv_report, tmp_path):
    files = [text for name, text in cv_report.sections[0].table_files().items() if name.endswith(".tex")]
    names = [
        "[a] <b> \\input{x} $&#_%~^ | λ ≥ 94 Å Δ ≈ 2″ é ð 太陽 \u0391",
        "W" * 80,
        *(f"ResNet-50 (lr=1e-0{k % 9})" for k in range(600)),
    ]
    cells = {"scenario": "C vs 0", "model": names} | {f"model {k} (50% & up)": "-0.10 [-0.20, -0.01]" for k in range(9)}
    files.append(latex(Table("large", "Wide & long.", pd.DataFrame(cells), None), ""))
    body = "\\clearpage".join(files) + "\\typeout{tables: \\thetable}"
    (tmp_path / "a.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}{body}\\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0 and not re.search("Overfull|too large", log), log
    assert f"tables: {len(files)}\n" in log and "\\caption{Table" not in body
