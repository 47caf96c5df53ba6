import os
import pickle
import shutil
import zipfile
from datetime import datetime, timedelta
from pathlib import Path, PureWindowsPath

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from data_prep import demo
from data_prep.__main__ import main
from data_prep.pack import Pack
from data_prep.pack.seal import MARK
from data_prep.plumbing.errors import InputError
from data_prep.sources import tree as tree_module
from tests.helpers import read_csv, refused, run


def packed(source, out, *more):
    main([str(source), "--out", str(out), *more])
    return Pack(out)


def frames(tree):
    return sorted(tree.rglob("*__94.jpg"))


def by_pillow(tree, sample, channel):
    """An independent reading of one sample."""
    images, flagged = np.zeros((4, 256, 256), np.uint8), np.zeros(4, bool)
    for path in (tree / sample.split / sample.id.replace("_", "/", 1)).glob(f"*__{channel}.jpg"):
        since = datetime.strptime(path.name[:17], "%Y-%m-%dT%H%M%S") - pd.Timestamp(sample.start)
        step = np.abs(np.array([0, 420, 630, 710]) - since.total_seconds() / 60).argmin()
        with Image.open(path) as image:
            images[step], flagged[step] = np.asarray(image), "flagged" in image.getexif().get(270, "")
    return images, flagged


def assert_matches_pillow(tree, pack, channel):
    samples = read_csv(pack / "samples.csv")
    assert list(samples) == ["id", "region", "split", "start", "end", "peak_flux"]
    with h5py.File(pack / f"{channel}.h5", locking=False) as file:
        assert file["id"].asstr()[:].tolist() == samples.id.tolist()
        for sample in samples.itertuples():
            images, flagged = by_pillow(tree, sample, channel)
            np.testing.assert_array_equal(file["images"][sample.Index], images)
            np.testing.assert_array_equal(file["flagged"][sample.Index], flagged)
        assert file["flagged"][:].any() and not file["present"][:].all()


def test_pack_is_bit_exact_and_plain_h5py_reads_it(tree, pack):
    assert_matches_pillow(tree, pack, "94")
    assert Pack(pack).synthetic


def test_real_images(real_tree, tmp_path):
    done = run("data_prep", real_tree, "--out", tmp_path, "--channels", "94")
    assert_matches_pillow(real_tree, tmp_path, "94")
    assert "folders not in the CSV" in done.stdout and "SYNTHETIC" not in done.stdout


def convert(suffix, change):
    def apply(tree):
        for path in frames(tree):
            with Image.open(path) as image:
                change(image).save(path.with_suffix(suffix), exif=image.getexif(), compress_level=0)
            path.unlink()
        return tree

    return apply


def rename(suffix):
    return lambda tree: [path.rename(path.with_suffix(suffix)) for path in frames(tree)] and tree


def zipped_on_a_mac(tree):
    (tree / "training" / ".DS_Store").write_bytes(b"junk")
    shutil.copytree(tree / "test", tree / "__MACOSX" / "test")
    return shutil.make_archive(tree.parent / "data set é", "zip", tree.parent, tree.name)


def zipped_with_backslashes(tree):
    with zipfile.ZipFile(tree.parent / "windows.zip", "w") as archive:
        for path in tree.rglob("*.*"):
            archive.writestr(str(PureWindowsPath(path.relative_to(tree))), path.read_bytes())
    return archive.filename


def named_in_latin_1(tree):
    shutil.copytree(frames(tree)[0].parent, tree / "test" / os.fsdecode(b"caf\xe9"))
    return tree.rename(tree.with_name(os.fsdecode(b"donn\xe9es")))


def linked(tree):
    root = tree.parent / "links"
    root.mkdir()
    for split in ("training", "test"):
        (root / split).symlink_to(tree / split)
    (tree / "test" / "loop").symlink_to(root)
    return root


def first_frames_early(tree):
    for path in frames(tree):
        if path.name[11:17] == "000000":
            time = datetime.strptime(path.name[:17], "%Y-%m-%dT%H%M%S") - timedelta(minutes=10)
            path.rename(path.with_name(f"{time:%Y-%m-%dT%H%M%S}__94.jpg"))
    return tree


def saved_by_a_spreadsheet(tree):
    for path in tree.rglob("meta_data.csv"):
        table = read_csv(path).iloc[::-1, ::-1].rename(columns=str.upper)
        path.write_text("My flares\n\n" + table.to_csv(sep=";", decimal=",", index=False), "utf-8-sig", newline="\r\n")
    return tree


FORMS = {
    "folder above": lambda tree: tree.parent,
    "zip": zipped_on_a_mac,
    "Windows zip": zipped_with_backslashes,
    "Latin-1": named_in_latin_1,
    "JPG": rename(".JPG"),
    "jpeg": rename(".jpeg"),
    "png": convert(".png", lambda image: image),
    "rgb png": convert(".png", lambda image: image.convert("RGB")),
    "16-bit png": convert(".png", lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257)),
    "8 bits in 16": convert(".png", lambda image: Image.fromarray(np.asarray(image).astype(np.uint16))),
    "symlinks": linked,
    "early frames": first_frames_early,
    "spreadsheet": saved_by_a_spreadsheet,
}


@pytest.mark.parametrize("form", FORMS)
def test_trees_as_people_have_them_give_the_same_pack(form, tree_copy, pack, tmp_path, capsys):
    ours, clean = packed(FORMS[form](tree_copy), tmp_path / "out é"), Pack(pack)
    assert ours.channels == ("94",)
    assert (ours.fingerprint, ours.channel("94").fingerprint) == (clean.fingerprint, clean.channel("94").fingerprint)


def test_damaged_images_are_named_and_missing(tree_copy, pack, tmp_path, capsys):
    cut, zeroed, small, huge, coloured = frames(tree_copy)[:5]
    cut.write_bytes(cut.read_bytes()[:2000])
    zeroed.write_bytes(zeroed.read_bytes()[:1500] + bytes(200) + zeroed.read_bytes()[1700:])
    Image.new("L", (128, 128)).save(small)
    huge.write_bytes(bytes(3 * 2**20))
    Image.new("RGB", (256, 256), "red").save(coloured)
    present = packed(tree_copy, tmp_path / "out").channel("94").masks["present"]
    printed = capsys.readouterr().out
    assert all(str(path) in printed for path in (cut, zeroed, small, huge, coloured))
    assert "128 × 128" in printed and "limit" in printed
    assert present.sum() == Pack(pack).channel("94").masks["present"].sum() - 5


def test_packing_again_changes_nothing_and_other_data_is_refused(tree, tree_copy, tmp_path):
    out = tmp_path / "out"
    packed(tree, out, "--channels", "094")
    before = {path: path.stat().st_mtime_ns for path in out.glob("[!.]*")}
    assert packed(tree, out, "--channels", "94,Magnetogram").channels == ("94", "magnetogram")
    Image.new("L", (256, 256), 7).save(frames(tree_copy)[0])
    assert "94 images differ" in refused(main, tree_copy, "--out", out)
    meta = tree_copy / "test" / "meta_data.csv"
    meta.write_text("".join(meta.read_text().splitlines(keepends=True)[:-1]))
    assert "labels differ" in refused(main, tree_copy, "--out", out)
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_bad_sources(tree_copy, tmp_path, monkeypatch):
    out = tmp_path / "out"
    assert "does not exist" in refused(main, tmp_path / "nowhere", "--out", out)
    assert "no 211 images" in refused(main, tree_copy, "--out", out, "--channels", "211")
    (tmp_path / "second/test").mkdir(parents=True)
    (tmp_path / "second/test/meta_data.csv").write_text(
        "id,start,end,peak_flux\n7_a,2012-01-01 00:00,2012-01-01 12:00,1e-6"
    )
    assert "several datasets" in refused(main, tmp_path, "--out", out)
    archive = tmp_path / "cut.zip"
    shutil.make_archive(tmp_path / "cut", "zip", tree_copy)
    with monkeypatch.context() as patch:
        patch.setattr(tree_module, "MAX_ARCHIVE_BYTES", 1000)
        assert "Unpack it" in refused(main, archive, "--out", out)
    archive.write_bytes(archive.read_bytes()[:50_000])
    assert "truncated" in refused(main, archive, "--out", out)
    with (tree_copy / "test" / "meta_data.csv").open("a") as file:
        file.write("90001_other,2012-01-01 00:00,2012-01-01 12:00,1e-6\n")
    assert "90001 is in both" in refused(main, tree_copy, "--out", out)
    assert not list(out.glob("*"))


def test_a_zip_is_never_unpacked(tree_copy, tmp_path):
    archive = shutil.make_archive(tmp_path / "set", "zip", tree_copy)
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("../escaped.txt", "x")
    packed(archive, tmp_path / "deep" / "out")
    assert not list(tmp_path.rglob("escaped.txt"))


def test_one_dataset_of_a_zip_packs_as_the_error_advises(tree_copy, pack, tmp_path):
    both = tmp_path / "both"
    shutil.copytree(tree_copy / "test", both / "SDOBenchmark_example/test")
    shutil.move(tree_copy, both / "SDOBenchmark_full")
    archive = shutil.make_archive(tmp_path / "archive", "zip", both)
    advised = refused(main, archive, "--out", tmp_path / "out").split(", ")[-1]
    assert advised == f"{archive}/SDOBenchmark_full"
    assert packed(advised, tmp_path / "out").channel("94").fingerprint == Pack(pack).channel("94").fingerprint
    assert "SDOBenchmark_example, SDOBenchmark_full" in refused(main, f"{archive}/SDOBenchmark")


def test_windows_paths(tree_copy, pack, tmp_path, monkeypatch):
    def walk(*arguments, real=os.walk, **options):
        return ((folder.replace("/", "\\"), children, names) for folder, children, names in real(*arguments, **options))

    monkeypatch.setattr(tree_module, "PurePath", PureWindowsPath)
    monkeypatch.setattr(os, "walk", walk)
    assert packed(tree_copy, tmp_path / "out").channel("94").fingerprint == Pack(pack).channel("94").fingerprint


def test_a_channel_of_other_images_is_not_added(tree, tmp_path):
    out, other = tmp_path / "out", shutil.copytree(tree, tmp_path / "other")
    packed(tree, out, "--channels", "94")
    Image.new("L", (256, 256), 7).save(frames(other)[0])
    assert "94 images differ" in refused(main, other, "--out", out, "--channels", "211")
    for path in frames(other):
        path.unlink()
    assert "none of the channels" in refused(main, other, "--out", out, "--channels", "211")
    assert Pack(out).channels == ("94",)


def test_a_pack_is_never_mixed_into_a_dataset(tree, tree_copy):
    before = set(tree_copy.rglob("*"))
    for source in (tree_copy, tree):
        for out in (tree_copy, tree_copy / "test", tree_copy.parent, frames(tree_copy)[0].parent):
            assert "holds a dataset" in refused(main, source, "--out", out)
    assert set(tree_copy.rglob("*")) == before
    for _ in range(2):
        assert packed(tree_copy, tree_copy / "pack").channels == ("94",)


@pytest.mark.parametrize("name", ["samples.csv", "94.h5", "211.h5"])
def test_packing_spares_the_users_files(name, tree_copy, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    for file in (name, "mine.h5"):
        (out / file).write_text("mine")
    assert f"{name} exists and is not part of a pack" in refused(main, tree_copy, "--out", out)
    (out / name).rename(out / "moved")
    packed(tree_copy, out)
    assert (out / "moved").read_text() == (out / "mine.h5").read_text() == "mine"


def test_download(tree_copy, pack, tmp_path, server):
    whole = Path(shutil.make_archive(tmp_path / "whole", "zip", tmp_path, "copy")).read_bytes()
    flipped = whole[:5000] + bytes(50) + whole[5050:]
    raw = tmp_path / "raw"
    options = ["--raw", str(raw), "--mirror", server.url]
    assert "no such file" in refused(main, "full", *options)
    for bad in (b"<html>Sign in</html>", whole[:50_000], flipped, server.CutOff(whole), 503):
        server.replies["/data-example.zip"] = [bad] * 3
        assert "Could not download" in refused(main, "example", *options)
        assert [path.name for path in raw.iterdir() if path.name != ".lock"] == []
    server.replies["/data-example.zip"] = [server.CutOff(whole), b"<html>", whole]
    for _ in range(2):  # the second time, the server has nothing left
        assert packed("example", tmp_path / "out", *options).fingerprint == Pack(pack).fingerprint
    (raw / "data-full.zip").write_text("mine")
    assert "Delete it" in refused(main, "full", *options)


def test_any_flipped_byte_is_named_or_harmless(tmp_path):
    demo.generate(tmp_path / "tree", regions=1, channels=("94",))
    clean = packed(tmp_path / "tree", tmp_path / "out").frames("94", range(2))
    rng = np.random.default_rng(0)
    for path in (tmp_path / "out/94.h5", tmp_path / "out/samples.csv"):
        data = path.read_bytes()
        structure = [at for at in range(len(data)) if data[at] and not 2100 < at < len(data) - 8300]
        for at in [*rng.choice(structure, 150), len(data) // 2, *range(len(data) - 40, len(data))]:
            path.write_bytes(data[:at] + bytes([data[at] ^ rng.integers(1, 256)]) + data[at + 1 :])
            try:
                Pack(path.parent).channel("94").verify_pixels()
            except InputError as error:
                assert path.name in str(error)
            else:
                assert path.name == "94.h5" and at >= len(data) - len(MARK)
                np.testing.assert_array_equal(Pack(path.parent).frames("94", range(2)).images, clean.images)
        path.write_bytes(data)


@pytest.mark.parametrize("damage", ["pixel", "mask", "table", "cut", "renamed", "newer"])
def test_a_damaged_pack_is_named(damage, pack, tmp_path):
    for name in ("samples.csv", "94.h5"):
        shutil.copy(pack / name, tmp_path)
    path, table = tmp_path / "94.h5", tmp_path / "samples.csv"
    with h5py.File(path, "r+", locking=False) as file:
        file["images"][5, 1, 2, 3] ^= damage == "pixel"
        file["present"][5, 1] ^= damage == "mask"
        file.attrs["format_version"] += damage == "newer"
    if damage == "table":
        table.write_text(table.read_text().replace("test", "training", 1))
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:100_000])
    if damage == "renamed":
        shutil.copy(pack / "211.h5", path)
    with pytest.raises(InputError, match=r"94\.h5"):
        Pack(tmp_path).channel("94").verify_pixels()


def test_a_pack_pickles_without_its_pixels(pack):
    channel = Pack(pack).channel("94")
    assert len(pickle.dumps(channel)) < 10_000
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(channel)).images(slice(3)), channel.images(slice(3)))
