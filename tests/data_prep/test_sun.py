"""From a date to a tree of samples, against a local server with the archives' layout."""

import shutil
import subprocess
import threading
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sunpy.net.dataretriever import AIASynopsisClient

from data_prep.__main__ import main as pack_command
from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError
from data_prep.sources.dataset import Source
from data_prep.sun.__main__ import main
from data_prep.sun.names import ARCHIVED, Slot, parse_name
from data_prep.sun.server import JSOC_URL
from tests.data_prep.noaa_text import DAY, events_path, row, write_events, write_quiet_days, write_summary
from tests.data_prep.sdo_files import AIA, aia_path, centroid, hmi_path, write_archive, write_disk
from tests.helpers import command, refused, unwrapped, wait_for

TODAY = datetime(2014, 10, 22)
NOON = TODAY + DAY / 2
LISTED = ["2192 S14E06   248  2410 Fkc  20   58 Beta-Gamma-Delta", "2195 N12W40   294  0070 Dso  10   07 Beta"]
PLACES = [(-6 + 6.6, -14), (40 + 6.6, 12)]
STEPS = [NOON - timedelta(minutes=minutes) for minutes in (720, 300, 90, 10)]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_archive(tmp_path_factory.mktemp("sdo"), NOON, PLACES)


@pytest.fixture
def noaa(tmp_path):
    write_quiet_days(tmp_path / "noaa", TODAY + DAY, 18)
    write_summary(tmp_path / "noaa", TODAY, *LISTED)
    write_events(tmp_path / "noaa", TODAY, row("1150 1159 1210", "X1.0"), row("1400 1405 1410", "M1.7", event="2"))
    write_events(tmp_path / "noaa", TODAY + DAY, row("1155 1200 1210", "X2.0"))
    return tmp_path / "noaa"


@pytest.fixture
def arguments(noaa, server, images, tmp_path):
    server.folder = images
    places = ["--noaa", noaa, "--images", server.url, "--raw", tmp_path / "raw", "--out", tmp_path / "tree"]
    return ["--time", NOON.isoformat(), "--channels", "94,magnetogram", *map(str, places)]


def frames(tree, channel):
    with Source(tree) as source:
        return source.frames(channel, range(len(source.samples)))


def address(path, root):
    return f"/{path.relative_to(root).as_posix()}"


def test_every_region_is_cut_out_labelled_and_packs(arguments, server, noaa, tmp_path, capsys):
    main(arguments)
    assert "Downloading up to 7 files, about 8 MB" in capsys.readouterr().err
    assert len(server.asked) == len(set(server.asked)) == 7
    aia, hmi = frames(tmp_path / "tree", "94"), frames(tmp_path / "tree", "magnetogram")
    assert aia.present.all() and hmi.present.tolist() == [[True, True, False, True]] * 2
    for frame in [*aia.images[aia.present], *hmi.images[hmi.present]]:
        assert centroid(frame) == pytest.approx([127.5 - 36 / 1.2, 127.5 + 60 / 1.2], abs=1.5)

    pack_command([str(tmp_path / "tree"), "--noaa", str(noaa), "--out", str(tmp_path / "pack")])
    samples = Pack(tmp_path / "pack").samples
    assert samples[["region", "split"]].to_numpy().tolist() == [["12192", "training"], ["12195", "test"]]
    assert samples.peak_flux.tolist() == pytest.approx([1.7e-5 / 0.85, 1e-9])
    assert (samples.end == NOON).all()

    server.asked.clear()
    main([*arguments, "--out", str(tmp_path / "again")])
    assert not server.asked and np.array_equal(frames(tmp_path / "again", "94").images, aia.images)


def test_a_folder_is_read_by_names_or_else_by_headers(arguments, images, tmp_path, capsys):
    main(arguments)
    shutil.copytree(images, tmp_path / "own")
    aia_path(tmp_path / "own", STEPS[1], 94).rename(tmp_path / "own/my export.fits")
    (tmp_path / "own/notes.fits").write_text("no image")
    main([*arguments, "--images", str(tmp_path / "own"), "--out", str(tmp_path / "other")])
    assert "Skipped 1 files: notes.fits" in capsys.readouterr().err
    for channel in ("94", "magnetogram"):
        assert np.array_equal(frames(tmp_path / "other", channel).images, frames(tmp_path / "tree", channel).images)


FAULTS = {
    "gap": (lambda whole: 404, "are not in the archive"),
    "error": (lambda whole: 500, "could not be downloaded"),
    "web page": (lambda whole: b"<html>Busy</html>", "are damaged"),
    "cut off": (lambda whole: whole[:100_000], "are damaged"),
    "cut between blocks": (lambda whole: whole[: 100 * 2880], "are damaged"),
    "another channel": (lambda whole: whole.replace(b"   94", b"  131"), "are damaged"),
    "taken too late": (lambda whole: whole.replace(b"T11:50", b"T12:01"), "are damaged"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_one_frame_until_it_is_mended(fault, arguments, server, images, tmp_path, capsys):
    damage, message = FAULTS[fault]
    path = aia_path(images, STEPS[3], 94)
    server.replies[address(path, images)] = [damage(path.read_bytes())] * 3
    main([*arguments, "--channels", "94", "--region", "2192"])
    assert f"1 of 4 image files {message}" in capsys.readouterr().err
    assert frames(tmp_path / "tree", "94").present.tolist() == [[True, True, True, False]]
    server.replies.clear()
    main([*arguments, "--channels", "94", "--region", "2192"])
    assert "1 new frames, 3 kept" in capsys.readouterr().out


def test_neighbours_and_the_near_real_time_series_fill_gaps(arguments, server, tmp_path):
    root = tmp_path / "jsoc/data"
    server.folder = root.parent
    later, early = STEPS[0] + timedelta(minutes=4), STEPS[3] - timedelta(minutes=2)
    write_disk(aia_path(root, later, 94), later, AIA, PLACES, NOON)
    write_disk(root / "aia/synoptic/nrt/2014/10/22/H1100/AIA20141022_114800_0094.fits", early, AIA, PLACES, NOON)
    main(arguments)
    assert frames(tmp_path / "tree", "94").present.tolist() == [[True, False, False, True]] * 2


@given(st.datetimes(datetime(2011, 1, 1), datetime(2030, 1, 1)), st.sampled_from(ARCHIVED), st.integers(0, 3))
def test_no_file_from_the_window_is_asked_for(opens, channel, step):
    slot = Slot(opens, channel, step)
    assert slot.names() or channel == "magnetogram"
    for name in slot.names():
        found, taken = parse_name(name.rpartition("/")[2])
        assert found == channel and taken < opens and abs(taken - slot.time) <= timedelta(minutes=15)


def test_the_address_is_that_of_sunpys_client():
    fields = {"{{year:4d}}": "2014", "{{month:2d}}": "10", "{{day:2d}}": "22", "{{hour:2d}}": "11"}
    fields |= {"{{minute:2d}}": "50", "{{Wavelength:04d}}": "0094"}
    url = AIASynopsisClient.pattern
    for field, value in fields.items():
        url = url.replace(field, value)
    assert f"{JSOC_URL}/{Slot(NOON, '94', 3).names()[0]}" == url


def test_an_archive_that_is_down_is_given_up_soon(arguments, server):
    server.reply = lambda path: server.asked.append(path) or 503
    assert "archive is down" in refused(main, *arguments, "--channels", "fused", "--until", "2014-10-23")
    assert len(server.asked) < 3 * 24


def test_an_address_without_any_file_is_given_up(arguments, server, monkeypatch, capsys):
    monkeypatch.setattr("data_prep.sun.server.MOST_GAPS", 2)
    server.reply = lambda path: 404
    refused(main, *arguments, "--channels", "fused")
    assert "check --images" in unwrapped(capsys.readouterr().err)


def test_a_flagged_file_is_counted(arguments, tmp_path, capsys):
    write_disk(aia_path(tmp_path / "sdo", STEPS[3], 94), STEPS[3], AIA | {"wavelnth": 94, "acs_mode": "X"}, [], NOON)
    main([*arguments, "--channels", "94", "--images", str(tmp_path / "sdo")])
    assert "1 of 4 image files are flagged" in capsys.readouterr().err


def test_a_killed_run_resumes(arguments, server, images, tmp_path):
    held, reply, release = address(hmi_path(images, NOON), images), server.reply, threading.Event()
    server.reply = lambda path: release.wait(60) and 503 if path == held else reply(path)
    with subprocess.Popen(command("data_prep.sun", *arguments), stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(list((tmp_path / "tree").rglob("*.jpg"))) == 12)
        process.kill()
    server.reply, server.asked = reply, []
    main(arguments)
    assert server.asked == [held] and len(list((tmp_path / "tree").rglob("*.jpg"))) == 14


def test_a_window_without_events_has_no_label_and_is_not_packed(arguments, noaa, tmp_path, capsys):
    events_path(noaa, TODAY + DAY).unlink()
    main([*arguments, "--images", "none", "--time", "2014-10-21T12:00", "--until", "2014-10-22"])
    assert "2 samples have no label" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "tree/training/meta_data.csv").peak_flux.isna().tolist() == [False, True]
    with Source(tmp_path / "tree", need_labels=True, need_images=False) as source:
        assert source.samples.id.tolist() == ["12192_2014_10_21_12_00_00_0"]
    main([*arguments, "--images", "none", "--out", str(tmp_path / "open")])
    with pytest.raises(InputError, match="has a label yet"):
        Source(tmp_path / "open", need_labels=True, need_images=False)


def test_real_files_of_the_archive(arguments, real_tree, noaa, tmp_path, capsys):
    day = datetime(2024, 10, 4)
    write_summary(noaa, day, "3842 S15W10   180  0650 Ekc  14   20 Beta-Gamma-Delta")
    folder = str(real_tree.parent / "sdo")
    main([*arguments, "--images", folder, "--time", "2024-10-04T16:30", "--channels", "94,131,304"])
    assert "1 of 12 image files are damaged" in capsys.readouterr().err
    last = frames(tmp_path / "tree", "131").images[0, 3].astype(float)
    assert last[96:160, 64:192].mean() > last.mean() + 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--region", "13664"], "It lists: 12192, 12195"),
        (["--time", "2999-01-01"], "out of range"),
        (["--until", "2014-10-01"], "before --time"),
        (["--time", "2014-10-30"], "no region summary"),
        (["--images", "nowhere"], "not a folder"),
        (["--images", ""], "not a folder"),
        (["--noaa", "~nobody-at-all/noaa"], "not a folder"),
        (["--channels", "continuum"], "no continuum"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(change, message, arguments, tmp_path):
    assert message in refused(main, *arguments, *change)
    assert not (tmp_path / "tree").exists()


def test_a_users_table_is_never_replaced(arguments, tmp_path):
    (tmp_path / "tree/test").mkdir(parents=True)
    (tmp_path / "tree/test/meta_data.csv").write_text("mine")
    assert "won't be overwritten" in refused(main, *arguments)
