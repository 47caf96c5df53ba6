import shutil

import pytest

from flarebench import predict, report
from tests.helpers import REPO, refused, run, trained, unwrapped


def cut(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


def flip_a_forecast(path):
    lines = path.read_text().splitlines()
    start, forecast, synthetic = lines[-1].rsplit(",", 2)
    flipped = f"{start},{1 - int(forecast)},{synthetic}"
    path.write_text("\n".join([*lines[:-1], flipped]))


DAMAGE = {
    "samples.csv": cut,
    "predictions.csv": flip_a_forecast,
    "history.csv": lambda path: path.write_text(""),
    "config.yaml": lambda path: path.write_text(""),
    "best.ckpt": lambda path: path.unlink(),
}


@pytest.mark.parametrize("name", DAMAGE)
@pytest.mark.parametrize("version", ["format 1", "today"])
def test_a_damaged_run_is_named_with_the_way_to_redo_it(name, version, tmp_path, capsys):
    shutil.unpack_archive(REPO / "tests/fixtures/format1.zip", tmp_path)
    out = tmp_path / "runs/stats"
    if version == "today":
        shutil.rmtree(out)
        trained(tmp_path / "pack", out, "stats", darkening="raw")
    (path,) = out.rglob(name)
    DAMAGE[name](path)
    expected = f"{name} is missing or damaged. Restore it, or delete the run's folder"
    arguments = ["data=pack", "out=runs/stats", "channel=94", "model=stats", "darkening=raw"]
    assert expected in run("flarebench.train", *arguments, cwd=tmp_path, ok=False).stderr
    assert expected in refused(predict.main, out, tmp_path / "pack")
    if name == "best.ckpt":
        report.main([str(out), "--out", str(tmp_path / "report")])
        assert expected in unwrapped(capsys.readouterr().out)
    else:
        assert expected in refused(report.main, out)
