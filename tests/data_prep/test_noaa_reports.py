"""Getting and parsing NOAA's reports."""

import subprocess
import sys
from datetime import datetime

import pandas as pd
import pytest

from data_prep.noaa import Reports
from data_prep.plumbing.errors import InputError
from tests.data_prep.noaa_text import (
    DAY,
    SPOTS,
    events_path,
    row,
    summary_path,
    write_events,
    write_quiet_days,
    write_summary,
)

TODAY = datetime(2014, 10, 22)
OPTICAL = "LEA  3   FLA  S12E19"


@pytest.fixture
def archive(tmp_path):
    write_quiet_days(tmp_path / "archive", TODAY)
    return tmp_path / "archive"


def opened(noaa, cache=None):
    return Reports.open(str(noaa), TODAY, TODAY, cache)


def test_flares(archive):
    write_events(
        archive,
        TODAY,
        row("0116 0159 0228", "M8.7    2.1E-01", event="  10"),
        row("0300 0305 0310", "B8.5", region="", event="20 +"),
        row("B0301 U0305 A0320", "SF", region="2193", event="20", source=OPTICAL),
        row("0400 0405 0410", "C1.0    2.6E-04", region="", event="30"),
        row("0415 0420 0430", "SF", region="2193", event="30", source=OPTICAL),
        row("0500 0505 0510", "C4.1", event="40", source="G19  5   XRA  1-8A"),
        row("0500 0505 0511", "C4.0", event="40 +", source="G18  5   XRA  1-8A"),
        row("0600 //// 0602", "III/2", region="", event="50", source="LEA  C   RSP  025-180"),
        row("2350 //// 0005", "X17.", region="0486", event="60"),
        row("2357 0002 0007", "C1.6", event="70"),
    )
    flares = opened(archive).flares
    assert flares.region.tolist() == ["12192", "12193", "", "12192", "10486", "12192"]
    assert flares.satellite.tolist() == ["G15", "G15", "G15", "G18", "G15", "G15"]
    assert flares.published_flux.tolist() == [8.7e-5, 8.5e-7, 1e-6, 4e-6, 1.7e-3, 1.6e-6]
    assert flares.peak_flux[1] == 1e-6
    assert flares.peak_flux[3] == pytest.approx(4e-6 * 0.7 / 0.85)
    assert flares.peak.isna().tolist() == [False] * 4 + [True, False]
    times = flares.loc[5, ["begin", "peak", "end"]].tolist()
    assert times == [datetime(2014, 10, 22, 23, 57), datetime(2014, 10, 23, 0, 2), datetime(2014, 10, 23, 0, 7)]


def test_regions(archive):
    write_summary(archive, TODAY, SPOTS, plages=["2187  N09W61   316"], issued="1825")
    reports = opened(archive)
    today = reports.regions[reports.regions.day == TODAY].drop(columns="day").to_numpy().tolist()
    issued = datetime(2014, 10, 22, 18, 25)
    assert today == [
        ["12192", issued, -6, -14, "Fkc", "Beta-Gamma-Delta", 2410, 20, 58],
        ["12187", issued, 61, 9, "spotless", "spotless", 0, 0, 0],
    ]
    assert (len(reports.summary_days), len(reports.event_days), reports.notes) == (4, 17, [])
    assert not reports.synthetic


def test_files_as_saved_on_windows_read_alike(archive):
    write_events(archive, TODAY, row("0116 0159 0228"))
    clean = opened(archive)
    for path in archive.rglob("*.txt"):
        path.write_text(path.read_text().removesuffix("\n"), "utf-8-sig", newline="\r\n")
    pd.testing.assert_frame_equal(opened(archive).flares, clean.flares)
    pd.testing.assert_frame_equal(opened(archive).regions, clean.regions)


DAMAGE = {
    "web page": lambda text: "<html>Not found</html>",
    "empty": lambda text: "",
    "cut in a row": lambda text: text[: text.index("2192") + 2],
    "another day": lambda text: text.replace("Oct 22", "Oct 21").replace("10 22", "10 21"),
    "a cell lost": lambda text: text.replace("C1.7", "    ").replace("58 Beta", "Beta"),
    "huge": lambda text: text + "\n" * 2**20,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_files_are_named_and_missing_days_counted(damage, archive):
    damaged = [write_events(archive, TODAY, row("0116 0159 0228")), summary_path(archive, TODAY)]
    for path in damaged:
        path.write_text(DAMAGE[damage](path.read_text()))
    events_path(archive, TODAY - DAY).unlink()
    reports = opened(archive)
    notes = "\n".join(reports.notes)
    assert all(f"Damaged, treated as missing: {path}" in notes for path in damaged)
    assert "NOAA's lists of events are missing, so unknown, for 1 of 17 days: 2014-10-21" in notes
    assert TODAY not in reports.summary_days and reports.event_days.index.max() == TODAY - 2 * DAY


def test_a_place_without_reports_is_refused(tmp_path, server):
    for noaa, message in [(tmp_path / "no", "not a folder"), (tmp_path, "no usable"), (server.url, "no usable")]:
        with pytest.raises(InputError, match=message):
            opened(noaa, tmp_path)


def address(path, archive):
    return f"/{path.relative_to(archive).as_posix()}"


def test_downloads_are_retried_and_cached(archive, server, tmp_path):
    flaring, missing = write_events(archive, TODAY, row("0116 0159 0228")), events_path(archive, TODAY - DAY)
    missing.unlink()
    server.folder = archive
    server.replies[address(flaring, archive)] = [503, server.CutOff(flaring.read_bytes())]
    reports, local = opened(f"{server.url}/", tmp_path / "raw"), opened(archive)
    pd.testing.assert_frame_equal(reports.flares, local.flares)
    pd.testing.assert_frame_equal(reports.regions, local.regions)
    assert len(reports.flares) == 1 and reports.notes == local.notes
    server.asked.clear()
    opened(server.url, tmp_path / "raw")
    assert server.asked == [address(missing, archive)]


@pytest.mark.parametrize("damage", ["web page", "cut in a row"])
def test_a_damaged_download_is_named_and_never_cached(damage, archive, server, tmp_path):
    server.folder = archive
    damaged = [write_events(archive, TODAY, row("0116 0159 0228")), summary_path(archive, TODAY)]
    for path in damaged:
        server.replies[address(path, archive)] = [DAMAGE[damage](path.read_text()).encode()] * 3
    notes = [note for note in opened(server.url, tmp_path / "raw").notes if note.startswith("Damaged")]
    assert all(path.name in "".join(notes) for path in damaged)
    assert not list((tmp_path / "raw").rglob("*20141022*"))
    assert opened(server.url, tmp_path / "raw").notes == []


def test_a_list_that_was_still_being_edited_is_fetched_again(archive, server, tmp_path):
    server.folder, noon = archive, TODAY + DAY / 2
    path = write_events(archive, TODAY, created=noon)
    assert opened(server.url, tmp_path).event_days[TODAY] == noon
    server.replies[address(path, archive)] = [503] * 3
    assert "An earlier copy is used" in opened(server.url, tmp_path).notes[0]
    write_events(archive, TODAY, row("1300 1305 1310"))
    reports = opened(server.url, tmp_path)
    assert len(reports.flares) == 1 and reports.event_days[TODAY] == TODAY + DAY


@pytest.mark.parametrize(("reply", "message"), [(503, "answers 503"), (b"<html>", "one damaged file after another")])
def test_a_broken_server_is_an_error_not_a_gap(reply, message, server, tmp_path):
    server.reply = lambda path: server.asked.append(path) or reply
    with pytest.raises(InputError, match=message):
        Reports.open(server.url, TODAY - 1000 * DAY, TODAY, tmp_path)
    assert len(server.asked) < 300


def test_the_features_are_named_without_sunpy():
    code = "import sys, data_prep.noaa, data_prep.pack; sys.exit('sunpy' in sys.modules or 'astropy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
