import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from data_prep import demo
from data_prep.__main__ import main as pack_command
from data_prep.demo import generate_reports
from tests.helpers import REPO, SMALL, run

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no GPU")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Whoever runs the tests may be logged in to W&B."""
    home = tmp_path_factory.mktemp("wandb")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
            patch.setenv(name, str(home))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("OMP_NUM_THREADS", "1")  # tests run side by side
        patch.setenv("PYTHONPATH", str(REPO))  # for `examples` and `tests.parts`
        patch.chdir(home)
        torch.set_num_threads(1)
        yield


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree") / "dataset"
    demo.generate(root, regions=36, channels=("94", "211", "magnetogram"))
    return root


@pytest.fixture(scope="session")
def pack(tree):
    pack_command([str(tree), "--out", str(tree.parent / "pack")])
    return tree.parent / "pack"


@pytest.fixture(scope="session")
def reports(tree):
    generate_reports(tree, tree.parent / "reports")
    return tree.parent / "reports"


@pytest.fixture(scope="session")
def noaa_pack(tree, reports):
    pack_command([str(tree), "--out", str(tree.parent / "noaa-pack"), "--noaa", str(reports)])
    return tree.parent / "noaa-pack"


@pytest.fixture
def tree_copy(tree, tmp_path):
    return Path(shutil.copytree(tree, tmp_path / "copy", ignore=shutil.ignore_patterns("*__211*", "*__mag*")))


@pytest.fixture(scope="session")
def sweep(pack, tmp_path_factory):
    """Eight runs through the real command line, with W&B left at its default."""
    out = tmp_path_factory.mktemp("sweep")
    arguments = [f"data={pack}", f"out={out}", "channel=94,211", "model=resnet18,stats", "seed=0,1", *SMALL]
    return out, arguments, run("flarebench.train", "-m", *arguments)


@pytest.fixture(scope="session")
def forecaster_runs(pack, tmp_path_factory):
    out = tmp_path_factory.mktemp("forecaster")
    arguments = ["experiment=forecaster", "model=physical", "channel=magnetogram+94", "wandb.mode=disabled"]
    run("flarebench.train", f"data={pack}", f"out={out}", *arguments)
    return out


@pytest.fixture(scope="session")
def real_tree():
    if not os.environ.get("FLAREBENCH_REAL_DATA"):
        pytest.skip("FLAREBENCH_REAL_DATA is not set")
    return Path(os.environ["FLAREBENCH_REAL_DATA"])
