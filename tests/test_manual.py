"""Runs the manual's `sh` and `python` blocks, and the notebooks, on the demo data."""

import re
import shlex
import shutil

import nbclient
import nbformat
import pytest

from data_prep.demo import demo_tree
from tests.helpers import REPO, SMALL, results, run

PAGES = ["README.md", *(f"docs/{name}.md" for name in ("data", "training", "sweeps", "wandb", "verification"))]
PAGES += [
    f"docs/{name}.md" for name in ("study", "forecasting", "fits", "noaa", "architecture", "results", "performance")
]
MOST_TRAINED = 5  # larger sweeps are only planned


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    tree = demo_tree(home / "data/raw")
    (home / "path/to").mkdir(parents=True)
    (home / "path/to/SDOBenchmark").symlink_to(tree)
    shutil.copytree(min((tree / "test/90012").iterdir()), home / "path/to/sample")
    return home


def follow(line, home, seen):
    words = shlex.split(line, comments=True)
    if words[:2] != ["python", "-m"] or words[2].startswith("benchmarks") or words[-1] in ("example", "full"):
        return
    module, *arguments = words[2:]
    if module == "flarebench.train" and "--help" not in arguments:
        count = int(re.search(r"(\d+) runs:", run(module, *arguments, "dry_run=true", cwd=home).stdout)[1])
        if count > MOST_TRAINED:
            return
        arguments += SMALL
    if (key := (module, *arguments)) not in seen:
        seen.add(key)
        run(module, *arguments, cwd=home)


@pytest.mark.timeout(900)
def test_the_documented_commands_work(home, monkeypatch):
    monkeypatch.chdir(home)
    seen = set()
    for page in PAGES:
        for language, block in re.findall(r"```(\w+)\n(.*?)```", (REPO / page).read_text(), re.DOTALL):
            if language == "yaml":
                name, text = block.removeprefix("# ").split("\n", 1)
                (home / name).parent.mkdir(parents=True)
                (home / name).write_text(text)
            elif language == "python":
                (home / "example.py").write_text(block)
                run("example", cwd=home)
            elif language == "sh":
                for line in block.splitlines():
                    follow(line, home, seen)
    assert len(seen) > 12 and all(
        (home / name).exists() for name in ("report/index.html", "model.onnx", "one_explained")
    )


def test_every_page_is_listed_and_links_resolve():
    assert {str(path.relative_to(REPO)) for path in (REPO / "docs").glob("*.md")} == set(PAGES[1:])
    for page in PAGES:
        assert page == "README.md" or page in (REPO / "README.md").read_text()
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (REPO / page).read_text()):
            path = (REPO / page).parent / target
            assert path.exists() and (not anchor or f"# {anchor}\n" in re.sub("(?<!#) ", "-", path.read_text().lower()))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_notebooks_run_and_draw(home):
    for path in sorted((REPO / "notebooks").glob("*.ipynb")):
        notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=home, timeout=300)
        assert any("image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))
    assert len(results(home / "multirun/demo")) == 8
