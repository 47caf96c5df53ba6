"""Runs the manual's `sh` and `python` blocks, and the notebooks, on the demo data."""

import re
import shlex
import shutil

import nbclient
import nbformat
import pytest

from data_prep.demo import demo_tree, generate_reports
from tests.helpers import REPO, SMALL, read_csv, results, run

# In the order of reading: a page may use what an earlier one has made.
FIRST = [
    f"docs/{name}.md"
    for name in ("data", "training", "own", "sweeps", "wandb", "report", "verification", "forecasting")
]
PAGES = list(dict.fromkeys(["README.md", *FIRST, *(f"docs/{path.name}" for path in sorted(REPO.glob("docs/*.md")))]))
NOTEBOOKS = sorted((REPO / "notebooks").glob("*.ipynb"))
MOST_TRAINED = 5  # larger sweeps are only planned


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    tree = demo_tree(home / "data/raw")
    (home / "path/to").mkdir(parents=True)
    (home / "path/to/SDOBenchmark").symlink_to(tree)
    shutil.copytree(min((tree / "test/90012").iterdir()), home / "path/to/sample")
    (home / "examples").symlink_to(REPO / "examples")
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
                preset = home / block.splitlines()[0].removeprefix("# ")
                preset.parent.mkdir(parents=True, exist_ok=True)
                preset.write_text(block)
            elif language == "python":
                (home / "example.py").write_text(block)
                run("example", cwd=home)
            elif language == "sh":
                for line in block.replace("\\\n", "").splitlines():
                    follow(line, home, seen)
    made = ("report/index.html", "model.onnx", "one_explained", "mine_report/index.html", "mine.csv", "mine.onnx")
    assert len(seen) > 12 and all((home / name).exists() for name in made)
    assert set(read_csv(home / "mine_report/scores.csv").model) >= {"gru", "stats"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_page_is_listed_and_links_resolve():
    for page in PAGES:
        assert page == "README.md" or page in (REPO / "README.md").read_text()
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (REPO / page).read_text()):
            path = (REPO / page).parent / target
            assert path.exists() and (not anchor or anchor in anchors(path)), (page, target, anchor)


def drawn_by(path, home, *changes):
    notebook = nbformat.read(path, as_version=4)
    for old, new in changes:
        notebook.cells[1].source = notebook.cells[1].source.replace(old, new)
    nbclient.execute(notebook, cwd=home, timeout=300)
    return sum("image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_notebooks_run_and_draw(home):
    assert all(drawn_by(path, home) for path in NOTEBOOKS)
    assert len(results(home / "multirun/demo")) == 8


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_notebooks_take_one_linear_run_on_a_pack_without_images(tree, tmp_path):
    generate_reports(tree, tmp_path / "noaa")
    run("data_prep", tree, "--out", "pack", "--channels", "noaa", "--noaa", "noaa", cwd=tmp_path)
    run("flarebench.train", "data=pack", "out=mine", "channel=noaa", "wandb.mode=disabled", cwd=tmp_path)
    changes = [("= demo_pack()", '= Path("pack")'), ('runs = Path("multirun/demo")', 'runs = Path("mine")')]
    assert [drawn_by(path, tmp_path, *changes) for path in NOTEBOOKS] == [3, 2, 0]
    assert not (tmp_path / "multirun").exists()
