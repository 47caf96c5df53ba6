"""The last days, from SWPC's feeds."""

import json

import pytest

from data_prep.noaa import Reports
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.times import now
from data_prep.sun.regions import STILL_OPEN, outcomes
from tests.data_prep.noaa_text import DAY, write_feeds

TODAY = now().replace(hour=0, minute=0, second=0, microsecond=0)


@pytest.fixture
def feeds(server, tmp_path):
    server.folder = write_feeds(tmp_path / "swpc", TODAY)
    return server


@pytest.mark.parametrize("archive_answers", [404, 503])
def test_the_feeds_stand_in_for_the_archive(archive_answers, feeds, tmp_path):
    reply = feeds.reply
    feeds.reply = lambda path: archive_answers if path.startswith("/solar_") else reply(path)
    reports = Reports.open(feeds.url, now(), now(), tmp_path / "raw")
    listed = reports.regions.set_index("day")[["region", "longitude", "mcintosh", "hale"]]
    assert listed.loc[TODAY].tolist() == ["12192", -6, "Fkc", "Beta-Gamma-Delta"]
    assert listed.loc[TODAY - DAY].to_numpy().tolist() == [
        ["12192", -19, "Ekc", "Beta-Gamma"],
        ["12190", 30, "spotless", "spotless"],
    ]
    assert len(reports.event_days) == 17 and len(reports.flares) == 16
    assert set(reports.flares.region) == {"12192"} and set(reports.flares.published_flux) == {2.5e-5}
    labels = outcomes(reports, ["12192", "12192"], [TODAY - 2 * DAY, now()])
    assert labels.peak_flux[0] == pytest.approx(2.5e-5 * 0.7 / 0.85)
    assert labels.unlabelled.tolist() == ["", STILL_OPEN]


@pytest.mark.parametrize("reply", [b"<html>", b"[]", b'{"error": 1}', json.dumps([{"other": 1}]).encode(), 500])
def test_a_broken_feed_of_events_leaves_them_unknown(reply, feeds, tmp_path):
    feeds.replies["/json/edited_events.json"] = [reply] * 3
    reports = Reports.open(feeds.url, now(), now(), tmp_path / "raw")
    assert reports.event_days.empty and len(reports.regions)
    assert "lists of events are missing, so unknown, for 17 of 17 days" in "".join(reports.notes)


def test_when_nothing_answers_the_error_names_the_download(feeds, tmp_path):
    feeds.reply = lambda path: 503
    with pytest.raises(InputError, match=r"no usable report for these dates\. Could not download .* answers 503"):
        Reports.open(feeds.url, now(), now(), tmp_path / "raw")
