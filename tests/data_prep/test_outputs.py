import pytest

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.outputs import Outputs


def test_a_command_replaces_only_what_it_wrote_and_nobody_changed(tmp_path):
    ours, theirs = tmp_path / "a é.csv", tmp_path / "labels.csv"
    theirs.write_text("mine")
    for text in ("first", "second"):
        Outputs(tmp_path, "predict").write_text(ours, text)
    with pytest.raises(InputError, match="another --out"):
        Outputs(tmp_path, "predict").write_text(theirs, "lost")
    with pytest.raises(InputError, match="not as report wrote it"):
        Outputs(tmp_path, "report").claim(ours)
    assert (ours.read_text(), theirs.read_text()) == ("second", "mine")
    ours.write_text("second, with my notes")
    with pytest.raises(InputError):
        Outputs(tmp_path, "predict").claim(ours)


def test_tidying_spares_edited_and_foreign_files_and_all_outside(tmp_path):
    out = tmp_path / "out"
    kept, stale, edited = out / "kept", out / "part" / "stale", out / "edited"
    for path in (kept, stale, edited):
        Outputs(out, "report").write_text(path, "text")
    edited.write_text("changed")
    (out / "foreign").write_text("text")
    (tmp_path / "outside").write_text("text")
    ledger = out / ".flarebench-report"
    ledger.write_text(ledger.read_text() + ledger.read_text().replace("kept", "../outside"))
    Outputs(out, "report").keep_only([kept])
    assert {path.name for path in tmp_path.rglob("[!.]*") if path.is_file()} == {"kept", "edited", "foreign", "outside"}
