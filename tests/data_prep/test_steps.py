"""Which files become a sample's frames."""

import os
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.channels import STEP_MINUTES
from data_prep.pack.summary import left_out
from data_prep.plumbing.errors import InputError
from data_prep.sources import images
from data_prep.sources.dataset import Source
from data_prep.sources.steps import FrameFile, assign_steps, frame_name, infer_observation

START = datetime(2014, 1, 31, 6)
FIVE = ("94", "131", "304", "1700", "magnetogram")


def at(minutes):
    return START + timedelta(minutes=minutes)


def write(folder, minutes, channels=("94",)):
    """Each frame's grey level is a fifth of its minutes."""
    for channel in channels:
        for minute in minutes:
            images.save(folder / frame_name(at(minute), channel), np.full((256, 256), minute // 5, np.uint8))


def used(source, channel="94"):
    frames = source.frames(channel, range(1))
    return (5 * frames.images[0, frames.present[0], 0, 0].astype(int)).tolist()


@pytest.mark.parametrize("stray", [730, 740, 900, 1020])
def test_one_later_frame_does_not_displace_twenty(stray, tmp_path):
    write(tmp_path, STEP_MINUTES, FIVE)
    write(tmp_path, [stray])
    with Source(tmp_path) as source:
        assert [used(source, channel) for channel in FIVE] == [list(STEP_MINUTES)] * 5
        assert (source.samples.start[0], source.samples.end[0]) == (START, at(720))
        assert left_out(source)[0].startswith("Left out 1 images")


@given(st.dictionaries(st.tuples(st.sampled_from(FIVE), st.integers(0, 3)), st.integers(-900, 900), min_size=1))
def test_jittered_frames_are_all_used(jitter):
    files = {
        (channel, step): FrameFile("", channel, at(STEP_MINUTES[step] + seconds / 60))
        for (channel, step), seconds in jitter.items()
    }
    start, end = infer_observation(list(files.values()))
    chosen = assign_steps(files.values(), start)
    assert set(chosen.values()) == set(files.values())
    assert all(file.time <= end for file in files.values())
    if len({step for _, step in files}) > 1:
        assert chosen == files


def test_a_lone_time_is_the_last_step(tmp_path):
    write(tmp_path, [710])
    with Source(tmp_path) as source:
        assert source.frames("94", range(1)).present.tolist() == [[False, False, False, True]]


def test_a_misnamed_copy_is_counted(tmp_path):
    write(tmp_path, STEP_MINUTES)
    (tmp_path / frame_name(START, "94")).rename(tmp_path / "2014-01-31T060000__94 (1).jpg")
    with Source(tmp_path) as source:
        (note,) = left_out(source)
    assert note.startswith("Left out 1 images not named like") and note.endswith("__94 (1).jpg")


@pytest.mark.parametrize(
    ("end", "minutes", "expected"),
    [
        (300, STEP_MINUTES, [0]),
        (720, [0, 420, 630, 724], [0, 420, 630]),
        (712, [0, 700, 715], [0, 700]),  # the later frame is the nearer to the step
    ],
)
def test_no_frame_from_the_forecast_window_is_used(end, minutes, expected, tmp_path):
    write(tmp_path / "1/a", minutes)
    (tmp_path / "meta_data.csv").write_text(f"id,start,end\n1_a,{START}.123456789,{at(end)}.123456789\n")
    with Source(tmp_path) as source:
        assert used(source) == expected
        assert f"Left out {len(minutes) - len(expected)} images from inside the forecast window" in left_out(source)[0]


@pytest.mark.parametrize("second", ["", "2e-6"])
def test_windows_still_open_have_no_label(second, tmp_path):
    write(tmp_path / "1/a", STEP_MINUTES)
    rows = [f"1_a,{START},{at(720)},", f"1_b,{START},{at(720)},{second}"]
    (tmp_path / "meta_data.csv").write_text("\n".join(["id,start,end,peak_flux", *rows]))
    with Source(tmp_path) as source:
        np.testing.assert_array_equal(source.samples.peak_flux, [np.nan, float(second or "nan")])
    with pytest.raises(InputError, match="row 2: peak_flux is empty"):
        Source(tmp_path, need_labels=True)


def test_an_id_must_be_text(tmp_path):
    write(tmp_path / os.fsdecode(b"caf\xe9"), STEP_MINUTES)
    with pytest.raises(InputError, match="not UTF-8"):
        Source(tmp_path)
