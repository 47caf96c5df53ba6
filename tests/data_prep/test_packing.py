import functools
import gc
import http.server
import pickle
import shutil
import threading
import zipfile
from datetime import datetime, timedelta

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from data_prep.__main__ import main
from data_prep.pack import Pack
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
def test_trees_as_people_have_them_give_the_same_pack(form, tree_copy, pack, tmp_path):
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


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # pooch leaves a failed response open
def test_download(tree_copy, pack, tmp_path):
    shutil.make_archive(tmp_path / "data-example", "zip", tmp_path, "copy")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = ["--raw", str(tmp_path / "raw"), "--mirror", f"http://127.0.0.1:{server.server_port}"]
        assert packed("example", tmp_path / "out", *options).fingerprint == Pack(pack).fingerprint
        assert "Could not download" in refused(main, "full", *options)
        server.shutdown()
    gc.collect()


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
