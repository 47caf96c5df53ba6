"""The command, on folders and a local server."""

import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import brier_score_loss

from data_prep.plumbing.times import now
from data_prep.sun import __main__ as sun
from flarebench import Forecaster
from flarebench.forecast import main
from flarebench.outlook.build import __main__ as build
from flarebench.outlook.weights import SHIPPED, Weights
from tests.data_prep.noaa_text import (
    DAY,
    SPOTS,
    events_path,
    row,
    summary_path,
    write_events,
    write_feeds,
    write_summary,
)
from tests.data_prep.sdo_files import AIA, aia_path, write_archive, write_disk
from tests.helpers import read_csv, refused, run, trained, unwrapped

TODAY = datetime(2014, 10, 22)
NOON = TODAY + DAY / 2
PLACES = [(0.6, -14), (46.6, 12)]


def write_reports(root, today, flare="M1.7", satellite="G15"):
    """Region 2192 flares at 14:00 each day, and 2195 never."""
    for day in (today + k * DAY for k in range(-17, 2)):
        write_events(root, day, row("1400 1405 1410", flare, source=f"{satellite}  5   XRA  1-8A"))
        write_summary(root, day, SPOTS, "2195 N12W40   294  0010 Bxo  03   02 Beta")
    return root


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_archive(tmp_path_factory.mktemp("sdo"), NOON, PLACES, channels=(94, 131))


@pytest.fixture
def noaa(tmp_path):
    return write_reports(tmp_path / "noaa", TODAY)


@pytest.fixture
def arguments(noaa, tmp_path):
    """Later arguments override these, so no test can reach a default address."""
    places = ["--noaa", noaa, "--images", "none", "--raw", tmp_path / "raw", "--out", tmp_path / "out"]
    return ["--time", NOON.isoformat(), *map(str, places)]


@pytest.fixture
def forecast(arguments, tmp_path):
    def forecast(*changes):
        main([*arguments, *map(str, changes)])
        return read_csv(tmp_path / "out/forecast.csv").set_index(["region", "scenario"]).sort_index()

    return forecast


def page(tmp_path):
    html = (tmp_path / "out/index.html").read_text()
    assert not re.search(r'(src|href)="(?!data:|#)', html) and "research forecast" in html
    return html


def test_from_the_reports_alone_without_torch_or_sunpy(arguments, tmp_path):
    code = "import sys; from flarebench.forecast import main; main(); assert not {'torch', 'sunpy'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    assert "reports alone" in done.stderr and re.search(r"12192 +S14W01 .* M1.7", done.stdout)
    table = read_csv(tmp_path / "out/forecast.csv")
    assert list(table)[:5] == ["time", "region", "scenario", "probability", "label"]
    assert set(table.time) == {"2014-10-22T12:00:00"} and table.scenario.tolist() == ["c_plus", "m_plus", "x_plus"] * 3
    assert table.groupby("region").label.agg(list).to_dict() == {
        "12192": [1, 1, 0],
        "12195": [0] * 3,
        "disk": [1, 1, 0],
    }
    assert table.probability[3] > 0.7 > 0.15 > table.probability[6]
    html = page(tmp_path)
    assert html.index("AR 12192") < html.index("AR 12195") and "3 flares in the 3 days before" in html


def test_without_sunpy_the_default_is_the_reports_and_names_the_extra(arguments, server, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "sunpy", None)
    monkeypatch.setattr("data_prep.sun.archive.JSOC_URL", server.url)
    main([word for word in arguments if word not in ("--images", "none")])
    assert 'pip install -e ".[fits]"' in unwrapped(capsys.readouterr().err)
    assert 'pip install -e ".[fits]"' in refused(main, *arguments, "--images", server.url) and not server.asked


def test_nothing_later_changes_a_forecast(forecast, noaa):
    before = forecast()
    write_events(noaa, TODAY, row("1155 1159 1201", "X9.0", "2195"), row("1200 1205 1210", "X9.0", event="2"))
    write_summary(noaa, TODAY + DAY, SPOTS.replace("2192", "2199"))
    after = forecast()
    assert after.probability.equals(before.probability) and after.label["12192", "x_plus"] == 1


def test_the_same_sun_has_more_flares_of_each_class_since_goes_16(forecast, tmp_path):
    old = forecast("--noaa", write_reports(tmp_path / "old", TODAY, "C7.0"))
    later = write_reports(tmp_path / "new", datetime(2024, 10, 22), "M1.0", "G16")
    new = forecast("--noaa", later, "--time", "2024-10-22T12:00")
    assert (new.probability > old.probability).all() and (new.probability < 3 * old.probability)["12192"].all()
    assert (old.label["12192", "m_plus"], new.label["12192", "m_plus"]) == (0, 1)


def test_today_comes_from_the_feeds_and_has_no_label(arguments, server, tmp_path):
    server.folder = write_feeds(tmp_path / "swpc", now().replace(hour=0, minute=0, second=0, microsecond=0))
    main([*arguments[2:], "--noaa", server.url])
    table = read_csv(tmp_path / "out/forecast.csv")
    assert "label" not in table and now() - datetime.fromisoformat(table.time[0]) < timedelta(minutes=65)
    assert table.set_index(["region", "scenario"]).probability["12192", "m_plus"] > 0.15
    assert "the window is still open" in page(tmp_path)


def test_a_spotless_sun_has_only_the_disk(forecast, noaa):
    for back in range(-1, 18):
        write_summary(noaa, TODAY - back * DAY)
        write_events(noaa, TODAY - back * DAY)
    table = forecast("--until", "2014-10-23")
    assert set(table.index.get_level_values("region")) == {"disk"} and (table.probability < 0.1).all()


def test_a_range_is_verified_and_scores(forecast, noaa, tmp_path, capsys):
    for back in range(4, 8):
        summary_path(noaa, TODAY - back * DAY).unlink()
    events_path(noaa, TODAY).unlink()
    table = forecast("--time", "2014-10-12T12:00", "--until", "2014-10-22")
    assert "no forecast for 2014-10-17, 2014-10-18" in capsys.readouterr().err
    assert table.time.nunique() == 9 and table.label.isna().sum() == 2 * 9
    rows = table.dropna().drop("disk").xs("m_plus", level="scenario")
    skill = 1 - brier_score_loss(rows.label, rows.probability) / 0.25
    assert "Timeline" in page(tmp_path) and f"<td>{skill:.2f}" in page(tmp_path).replace("−", "-")
    assert "shipped-disk" in run("flarebench.score", tmp_path / "out/forecast.csv").stdout


def test_images_revise_the_forecast_as_they_would_from_a_tree(forecast, arguments, images, server, noaa, tmp_path):
    alone, server.folder = forecast(), images
    table = forecast("--images", server.url)
    assert set(table.basis) == {"images and reports"} and (table.probability != alone.probability).all()
    assert page(tmp_path).count("data:image/jpeg") == 1 + 2 * 3 and "(11 of 19 frames)" in page(tmp_path)
    one = forecast("--images", images, "--region", "AR12195")
    np.testing.assert_allclose(one.probability, table.probability["12195"], rtol=1e-4)

    sun.main([*arguments, "--images", str(images), "--out", str(tmp_path / "tree")])
    for path in shutil.copytree(tmp_path / "tree", tmp_path / "black").rglob("*.jpg"):
        Image.new("L", (256, 256)).save(path)
    ships = Weights.read(SHIPPED)
    members = [Forecaster.load(SHIPPED / name, device="cpu") for name in ships.checkpoints]
    seeing, blind = (
        np.mean([member.forecast(tmp_path / tree, noaa).score[:2] for member in members], axis=0)
        for tree in ("tree", "black")
    )
    expected = ships.image_term.revise(alone.probability.drop("disk").unstack().to_numpy(), seeing - blind)
    np.testing.assert_allclose(table.probability.drop("disk").unstack(), expected, rtol=1e-3)


def test_a_day_without_images_rests_on_the_reports(forecast, images, capsys):
    table = forecast("--images", images, "--time", "2014-10-21T12:00", "--until", "2014-10-23")
    assert table.groupby("time").basis.agg(set).tolist() == [{"reports"}, {"images and reports"}, {"reports"}]
    assert "4 of 6 forecasts rest on NOAA's reports alone" in capsys.readouterr().err


@pytest.mark.parametrize("reply", [503, 404, b"<html>"])
def test_when_the_archive_fails_the_reports_answer(reply, forecast, server, tmp_path):
    alone, server.reply = forecast(), lambda path: reply
    assert forecast("--images", server.url).equals(alone) and "reports alone" in page(tmp_path)


def test_one_channel_is_too_few(forecast, tmp_path):
    time = NOON - timedelta(minutes=10)
    write_disk(aia_path(tmp_path / "one", time, 94), time, AIA, PLACES, NOON)
    assert forecast("--images", tmp_path / "one").equals(forecast())


@pytest.mark.parametrize(("channel", "basis"), [("94", "images"), ("94+noaa", "images and reports")])
def test_a_users_own_model(channel, basis, forecast, arguments, images, noaa, noaa_pack, tmp_path, capsys):
    folder = trained(noaa_pack, tmp_path / "runs", "stats", channel=channel, scenario="joint")
    table = forecast("--model", folder.path, "--images", images).drop("disk")
    assert "SYNTHETIC" in capsys.readouterr().err and set(table.basis) == {basis} and set(table.model) == {"own"}
    sun.main([*arguments, "--images", str(images), "--out", str(tmp_path / "tree")])
    rates = dict(zip(["c_plus", "m_plus"], Weights.read(SHIPPED).reports.event_rates[0], strict=False))
    theirs = Forecaster.load(folder.best).with_event_rate(rates).forecast(tmp_path / "tree", noaa)
    np.testing.assert_allclose(
        table.probability, theirs.set_index(["region", "scenario"]).probability[table.index], 1e-4
    )

    before = forecast("--model", folder.best, "--images", images, "--time", "2014-10-21T12:00")
    maker = "own" if "noaa" in channel else "shipped"
    assert set(before.basis) == {"reports"} and set(before.model) == {maker, f"{maker}-disk"}
    notes = capsys.readouterr().err
    assert ("fitted on 2012" in notes) == (maker == "shipped") and max(map(len, notes.splitlines())) <= 100
    if channel == "94":
        assert "needs images" in refused(main, *arguments, "--model", folder.best)


def test_a_model_that_omits_a_class_is_refused(arguments, pack, tmp_path):
    folder = trained(pack, tmp_path / "runs", "stats", scenario="m_vs_0")
    assert "scenario=joint" in refused(main, *arguments, "--model", folder.best)


def test_a_built_model_forecasts(forecast, images, noaa_pack, reports, tmp_path, capsys):
    places = ["--noaa", reports, "--runs", tmp_path / "runs", "--out", tmp_path / "built"]
    build.main([*map(str, [noaa_pack, *places]), "--years", "2012", "2013", "model=stats", "channel=94+noaa"])
    assert "with coarse images" in capsys.readouterr().out
    table = forecast("--model", tmp_path / "built", "--images", images)
    assert set(table.model) == {"built", "built-disk"} and set(table.basis) == {"images and reports"}
    assert "SYNTHETIC" in page(tmp_path)


def test_text_stays_text(forecast, noaa, tmp_path):
    events_path(noaa, TODAY - DAY).write_text("damaged")
    forecast("--noaa", noaa.rename(tmp_path / "<script>"))
    assert "<script>" not in page(tmp_path) and "&lt;script&gt;" in page(tmp_path)


def test_a_users_page_is_never_replaced(arguments, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/index.html").write_text("mine")
    assert "won't be overwritten" in refused(main, *arguments)
    assert "is a file" in refused(main, *arguments, "--out", tmp_path / "out/index.html")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_outcomes_on_the_real_sun(forecast, real_tree):
    table = forecast("--noaa", real_tree.parent / "noaa", "--time", "2017-09-06T00:00")
    assert table.label["12673"].tolist() == [1, 1, 1]  # the X9.3
    assert table.probability.drop("disk").idxmax() == ("12673", "c_plus")
