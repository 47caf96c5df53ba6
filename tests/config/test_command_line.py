import errno
import shutil
import subprocess
import sys
from unittest.mock import Mock

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from data_prep.__main__ import main as pack_command
from flarebench.config.arguments import for_hydra
from tests.helpers import REPO, command, refused, results, run


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the demo data, which the first command there generates."""
    return tmp_path_factory.mktemp("home")


def planned(home, *arguments):
    lines = run("flarebench.train", "data=demo", "dry_run=true", *arguments, cwd=home).stdout.splitlines()
    assert "GB of disk" in lines[-1]
    return [line.split()[-1] for line in lines[1:-2]]


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("-m experiment=paper", 450),
        ("+experiment=paper ++seed=3", 90),
        ("-m experiment=paper channel=94,211 model=resnet18 scenario=c_plus", 10),
        ("-m experiment=paper,fast", 650),
        ("experiment=demo", 8),
        ("experiment=forecaster", 5),
        ("channel=94,magnetogram darkening=corrected,raw", 3),
        ("split=all seed=0,1", 10),
        ("protocol=test_selected fold=0,1", 1),
        ("hydra/sweeper=basic seed=0,1", 2),
        ("channel=glob(1*) -m seed=range(0,2)", 8),
        ("channel=94+211,211+094,Magnetogram,magnetogram,fused", 3),
        ("model=glob(*) recipe=fast,paper", 14),
    ],
)
def test_grids(arguments, count, home):
    folders = planned(home, *arguments.split())
    assert len(folders) == len(set(folders)) == count
    assert not (home / "multirun").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("channel=94,95", "Choose from: 94, 131"),
        ("+chanel=94", "Did you mean channel?"),
        ("model=densenet", "densenet121"),
        ("model.name=resnet5O", "resnet50"),
        ("scenario=m_vs_x", "m_vs_c"),
        ("channel=glob(x*)", "matches nothing"),
        ("channel=94, 211", "commas alone"),
        ("fold=5", "from 0 to 4"),
        ("seed=1.5,2", "whole number"),
        ("recipe.lr=fast", "could not be converted"),
        ("model.drop_rat=0.1", "drop_rat"),
        ("+trainer.gradient_clip=1", "Did you mean trainer.gradient_clip_val?"),
        ("+trainer.max_epochs=3", "Give epochs"),
        ("+trainer.overfit_batches=2", "limit_train_batches"),
        ("lr=0.1", "Did you mean recipe.lr?"),
        ("model=null", "names no preset"),
        ("+loss.gamma=2", "+loss._target_="),
        ("+loss._target_=nowhere.Focal", "Can't import nowhere.Focal"),
        ("+optimizer._target_=torch.optim.SGD +optimizer.momentun=1", "optimizer.momentum?"),
        ("scenario=x_plus", "no sample of class X"),
        ("split=all protocol=test_selected", "no test split"),
        ("gpus=0,1", "gpus=[0,1]"),
        ("data=nowhere", "python -m data_prep"),
        ("channel=335", "--channels 335"),
    ],
)
def test_mistakes_fail_before_anything_trains(arguments, message, pack, tmp_path):
    done = run("flarebench.train", "-m", f"data={pack}", *arguments.split(), ok=False, cwd=tmp_path)
    assert message in done.stderr and not list(tmp_path.iterdir())


def test_a_dataset_in_place_of_its_pack_is_named(tree, tmp_path):
    assert "Pack it first" in run("flarebench.train", f"data={tree}", ok=False, cwd=tmp_path).stderr


@given(st.text("ab é=[](),'\"\\#~:", min_size=1).filter(lambda s: s[0] not in "~'\"" and "" not in s.split(",")))
def test_any_path_reaches_hydra_whole(path):
    assert OverridesParser.create().parse_override(for_hydra([f"out={path}"])[0]).value() == path


def test_own_presets_and_awkward_paths(pack, tmp_path):
    shutil.copytree(pack, tmp_path / "mes données [1]")
    for name, text in {
        "model/mine.yaml": "name: stats",
        "experiment/ours.yaml": "# @package _global_\ndefaults: [override /model: mine]\nfold: ${seed}\n"
        "hydra: {sweeper: {params: {seed: '1,2'}}}",
    }.items():
        (tmp_path / "conf" / name).parent.mkdir(parents=True)
        (tmp_path / "conf" / name).write_text(text)
    arguments = [
        "data=~/mes données [1]",
        "out=~/é a=b",
        "--config-dir",
        "conf",
        "experiment=ours",
        "wandb.mode=disabled",
    ]
    run("flarebench.train", *arguments, "hydra/launcher=basic", cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert [(r["seed"], r["fold"]) for r in results(tmp_path / "é a=b").values()] == [(1, 1), (2, 2)]
    assert {path.name for path in tmp_path.iterdir()} >= {"conf", "é a=b"} and not (tmp_path / "~").exists()


@pytest.mark.parametrize(
    "arguments",
    [f"{name} --help" for name in ("data_prep", "data_prep.fits")]
    + [f"flarebench.{name} --help" for name in ("train", "report", "score", "predict", "export")]
    + ["flarebench.train experiment=demo dry_run=true"],
)
def test_help_and_dry_runs_do_without_torch(arguments, home):
    done = run(*arguments.split(), cwd=home, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "usage" in done.stdout or "to run" in done.stdout
    assert " torch" not in done.stderr and " wandb" not in done.stderr


def test_the_launcher_serves_other_sweepers(pack, tmp_path):
    run("flarebench.train", f"data={pack}", "hydra/sweeper=basic", "model=stats", "seed=0,1", cwd=tmp_path)
    assert [result["seed"] for result in results(tmp_path).values()] == [0, 1]


def test_every_preset_is_in_the_help():
    text = run("flarebench.train", "--help").stdout
    assert all(
        path.stem in text for group in ("model", "recipe", "experiment") for path in (REPO / "conf" / group).iterdir()
    )


PRESETS = {
    "fixes_model": "# @package _global_\nmodel:\n  name: stats",
    "own_model": "# @package _global_\nmodel: {name: gru, _target_: examples.frame_gru.FrameGRU, hidden: 8}",
    "commented": "# my sweep\n# @package _global_\nhydra: {sweeper: {params: {channel: '94,131'}}}",
    "bom": "\ufeff# @package _global_\r\nhydra: {sweeper: {params: {channel: '94,131'}}}\r\n",
}


@pytest.mark.parametrize("name", PRESETS)
def test_presets_as_people_save_them_and_the_command_line_wins(name, home, tmp_path):
    (tmp_path / "é [1]/experiment").mkdir(parents=True)
    (tmp_path / "é [1]/experiment/mine.yaml").write_text(PRESETS[name], newline="")
    folders = planned(home, "--config-dir", tmp_path / "é [1]", "experiment=mine", "model=resnet50,physical")
    channels = [] if "model" in name else ["channel=94,131"]
    assert sorted(folders) == sorted(planned(home, "model=resnet50,physical", *channels))
    folders = planned(home, "--config-dir", tmp_path / "é [1]", "experiment=mine", "model.name=resnet50")
    assert sorted(folders) == sorted(planned(home, "model=resnet50", *channels))


@pytest.mark.parametrize(
    ("group", "text", "messages"),
    [
        ("experiment", "channel: 94,131", ["line 2", "94+131", "hydra.sweeper.params"]),
        ("experiment", "channel: 0131", ["line 2", "octal", "Write 131"]),
        ("experiment", "model:\n\tname: stats", ["line 3", "not tabs"]),
        ("recipe", "recipe: {lr: 1e-4}", ["recipe.optimizer", "recipe.lr=1e-4"]),
    ],
)
def test_mistakes_in_presets_name_the_file_and_the_cause(group, text, messages, pack, tmp_path):
    (tmp_path / group).mkdir()
    (tmp_path / group / "mine.yaml").write_text(f"# @package _global_\n{text}")
    done = run("flarebench.train", f"data={pack}", f"--config-dir={tmp_path}", f"{group}=mine", ok=False)
    assert all(message in done.stderr for message in ["mine.yaml", *messages])


def test_a_closed_pipe_stops_nothing(pack, tmp_path):
    arguments = command("flarebench.train", f"data={pack}", "model=stats", "seed=0,1", "wandb.mode=disabled")
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 0 and len(results(tmp_path)) == 2


def test_a_file_system_without_locks_is_named(tree, tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks available")))
    assert "no file locks" in refused(pack_command, tree, "--out", tmp_path)


def test_telemetry_is_off_before_onnxruntime_loads():
    program = "import os; del os.environ['ORT_DISABLE_TELEMETRY']; import flarebench.export; print(os.environ)"
    assert "'ORT_DISABLE_TELEMETRY': '1'" in subprocess.check_output([sys.executable, "-c", program], text=True)
