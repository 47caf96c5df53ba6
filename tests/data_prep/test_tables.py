import tracemalloc

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.plumbing import tables
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import write_csv
from data_prep.plumbing.tables import read_table
from data_prep.samples import flare_class, read_meta_data

CLEAN = """id,start,end,peak_flux
1_a,2012-01-05 07:06:00.000000000,2012-01-05 19:06:00.000000000,1.88e-06
2_b,2013-02-15 01:00:00.000000000,2013-02-15 13:00:00.000000000,1e-09
"""
HEAD = "id,start,end,peak_flux\n"


def read(text):
    return read_meta_data(text.encode(), "meta.csv", need_labels=True).reset_index(drop=True)


def dated(form):
    table = read(CLEAN).drop(columns="region")
    return table.to_csv(index=False, date_format=form)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.88e-06", "1,88E-06"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("id,start,end,peak_flux", "ID, Start ,END,Peak Flux"),
        CLEAN.replace("\n", ",note\n"),
        "Flares, 2012\n,,,\n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
        CLEAN.replace("1.88e-06", '"0,00000188"'),
        CLEAN.replace("\n2_b", f"\n{HEAD}\ufeff{HEAD}2_b"),
        *map(dated, ["%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%SZ"]),
    ],
)
def test_files_as_saved_read_like_clean_ones(text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1_a,01/02/2012 00:00,01/02/2012 12:00,1e-6", "row 2: day and month"),
        (HEAD + "1_a,13/02/2012 00:00,02/14/2012 12:00,1e-6", "row 2: day and month"),
        (HEAD + "1_a,2012-01-05,2012-01-06,1e-6", "row 2: start .* not a full date"),
        (HEAD + "1_a,06:00.0,18:00.0,1e-6", "row 2: start"),
        (CLEAN.replace("2_b", "1_a"), "row 3: id '1_a' occurs twice"),
        (CLEAN.replace("2_b", "=cmd"), "row 3: id"),
        (CLEAN.replace("1e-09", ""), "row 3: peak_flux is empty"),
        (CLEAN.replace("1e-09", "-1e-09"), "row 3: .* not positive"),
        (CLEAN.replace("1e-09", "nan"), "row 3: .* not a number"),
        (CLEAN.replace("1e-09", "3.5"), "row 3: .* W/m²"),
        (CLEAN.replace("1.88", "1,88"), "row 2: more cells"),
        (CLEAN.replace("peak_flux", "flux"), "no header"),
        (CLEAN.replace("peak_flux", "peak_flux,Peak Flux"), "exactly one column"),
        (CLEAN.replace("flux", "flux,note").replace("e-06", 'e-06,"open'), "stray quote"),
        (HEAD, "no rows"),
    ],
)
def test_what_is_wrong_is_named(text, message):
    with pytest.raises(InputError, match=f"meta.csv.*{message}"):
        read(text)


def time_of(text):
    return read_table(f"t;x\n{text};0\n".encode(), "f", ["t", "x"]).dates("t")[0].item()


@pytest.mark.parametrize("day", ["2012-01-05", "5 Jan 2012"])
@pytest.mark.parametrize(
    ("zone", "hours_ahead"),
    [
        *[(zone, 0) for zone in ("Z", " UTC", " UT", " gmt", "+00:00")],
        *[(zone, 1) for zone in (" UTC+1", "UTC+1", " utc +01:00", " GMT+0100", " +01:00 UTC", "+01:00")],
        (" GMT-5", -5),
        (" UTC+05:30", 5.5),
    ],
)
def test_offsets_count_east_of_greenwich(day, zone, hours_ahead):
    assert time_of(f"{day} 07:06{zone}") == pd.Timestamp("2012-01-05 07:06") - pd.Timedelta(hours=hours_ahead)


@pytest.mark.parametrize("zone", ["CET", "EST", "TAI", "CET+1", "EST5EDT", "Etc/GMT+1", "Europe/Zurich", "UTC+5.5"])
def test_named_zones_are_refused(zone):
    with pytest.raises(InputError, match=r"row 2.*offset"):
        time_of(f"2012-01-05 07:06 {zone}")


@pytest.mark.parametrize("empty", [b"\n", b",,,\r\n", b" ,\t\n"])
def test_empty_rows_take_no_memory(empty):
    data = CLEAN.encode() + empty * 50_000
    tracemalloc.start()
    table = read_table(data, "f", ["id"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(table.cells) == 2 and peak < 300_000


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="a line of over 1 MB"):
        read(CLEAN + "," * 2 * tables.MAX_LINE)
    monkeypatch.setattr(tables, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="1,000 cells"):
        read_table(b"x" + b"," * 100 + b"\n1" * 10, "f", ["x"])


def test_a_comma_that_may_group_thousands_is_refused():
    with pytest.raises(InputError, match="row 2"):
        read_table(b'x,y\n"1,234",0\n', "f", ["x"]).numbers("x")
    assert read_table(b"x;y\n1,234;0\n", "f", ["x"]).numbers("x").item() == 1.234


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9), st.sampled_from(",;\t"))
def test_numbers_survive_exactly(values, separator):
    text = pd.DataFrame({"x": values, "y": 0}).to_csv(sep=separator, decimal="," if separator == ";" else ".")
    assert read_table(text.encode(), "f", ["x", "y"]).numbers("x").tolist() == values


@given(st.text(alphabet='1_a,;"\n\r -:./e\0', max_size=60))
def test_any_text_gives_samples_or_an_input_error(text):
    try:
        assert len(read(CLEAN + text)) >= 2
    except InputError as error:
        assert "meta.csv" in str(error)


def test_boundary_fluxes_belong_to_the_stronger_class():
    assert flare_class([1e-9, 9.99e-7, 1e-6, 9.99e-6, 1e-5, 1e-3]).tolist() == [0, 0, 1, 1, 2, 2]


def test_text_stays_text_in_csv(tmp_path):
    write_csv(
        tmp_path / "t.csv", pd.DataFrame({"a": ["=1+1", "-2+3+cmd", "-x", "-0.5 ± 0.1 (-0.2)", "94+211"], "b": -1.5})
    )
    assert pd.read_csv(tmp_path / "t.csv").a.tolist() == ["'=1+1", "'-2+3+cmd", "'-x", "-0.5 ± 0.1 (-0.2)", "94+211"]
