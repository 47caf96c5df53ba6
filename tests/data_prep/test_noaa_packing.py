"""The input `noaa` in a pack."""

import shutil

import numpy as np
import pandas as pd
import pytest

from data_prep import demo
from data_prep.__main__ import main
from data_prep.channels import CHANNELS, channel_label, parse_channels
from data_prep.noaa import FEATURES, Reports, describe
from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError
from tests.data_prep.noaa_text import DAY
from tests.helpers import refused


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    demo.generate(root / "tree", regions=10, channels=("94",))
    demo.generate_reports(root / "tree", root / "noaa")
    return root / "tree", root / "noaa"


@pytest.fixture
def labels(small, tmp_path):
    (tmp_path / "labels").mkdir()
    for split in ("training", "test"):
        shutil.copy(small[0] / split / "meta_data.csv", tmp_path / f"labels/{split}.csv")
    return tmp_path / "labels"


def packed(source, out, *more):
    main([str(source), "--out", str(out), *map(str, more)])
    return Pack(out)


@pytest.mark.parametrize(
    ("text", "channels", "label"),
    [
        ("NOAA", ("noaa",), "noaa"),
        ("noaa+094", ("94", "noaa"), "94+noaa"),
        ("fused", CHANNELS, "fused"),
        ("noaa,fused", (*CHANNELS, "noaa"), "fused+noaa"),
    ],
)
def test_channel_names(text, channels, label):
    assert parse_channels(text) == channels and channel_label(channels) == label


def test_adding_it_changes_no_other_file(small, tmp_path, capsys):
    tree, noaa = small
    images = packed(tree, tmp_path)
    assert not images.has_noaa
    with pytest.raises(InputError, match=r"python -m data_prep SOURCE .* --noaa"):
        images.noaa()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    pack = packed(tree, tmp_path, "--noaa", noaa)
    assert before == {path: path.read_bytes() for path in before}
    assert pack.has_noaa and pack.channels == ("94",) and pack.noaa().table.notna().all(axis=None)
    reports = Reports.open(str(noaa), pack.samples.end.min(), pack.samples.end.max() + DAY, tmp_path)
    pd.testing.assert_frame_equal(pack.noaa().table, describe(reports, pack.samples.region, pack.samples.end))
    packed(tree, tmp_path, "--noaa", noaa)
    assert capsys.readouterr().out.splitlines()[-1].startswith("Already packed")

    for sample in pack.samples.itertuples():  # the generated flares give the labels
        own = reports.flares[reports.flares.region.str[1:] == sample.region[1:]]
        inside = own[own.peak.between(sample.end, sample.end + DAY)]
        assert inside.peak_flux.max() == pytest.approx(sample.peak_flux, rel=0.05)


def test_labels_alone_pack_and_take_images_later(small, labels, tmp_path, server):
    tree, server.folder = small
    assert "--channels noaa" in refused(main, labels, "--out", tmp_path / "a", "--noaa", server.folder)
    alone = packed(labels, tmp_path / "a", "--channels", "noaa", "--noaa", server.url, "--raw", tmp_path / "raw")
    assert alone.channels == () and alone.synthetic and set(alone.samples.split) == {"training", "test"}
    with pytest.raises(InputError, match="only noaa, but not 94"):
        alone.channel("94")
    both = packed(tree, tmp_path / "b", "--channels", "94+noaa", "--noaa", server.folder)
    assert (alone.fingerprint, alone.noaa().fingerprint) == (both.fingerprint, both.noaa().fingerprint)
    assert packed(tree, tmp_path / "a").channel("94").fingerprint == both.channel("94").fingerprint


def test_gaps_are_counted_and_other_reports_refused(small, labels, tmp_path, capsys):
    noaa = shutil.copytree(small[1], tmp_path / "noaa")
    (noaa / "solar_event_reports/2012/01/20120101events.txt").unlink()
    for path in noaa.glob("solar_region_summaries/2012/03/*"):
        path.unlink()
    table = packed(labels, tmp_path / "out", "--channels", "noaa", "--noaa", noaa).noaa().table
    printed = capsys.readouterr().out
    assert table.log_flux_1d.isna().sum() == 1 and table.mcintosh.isna().sum() == table.log_area.isna().sum() > 0
    assert "2012-01-01" in printed and f"{table.log_area.isna().sum()} samples lack some or all of their reg" in printed
    assert "other reports" in refused(main, labels, "--out", tmp_path / "out", "--channels", "noaa", "--noaa", small[1])
    shutil.rmtree(noaa / "solar_event_reports")
    assert "no lists of events" in refused(
        main, labels, "--out", tmp_path / "new", "--channels", "noaa", "--noaa", noaa
    )


def test_bad_input_writes_nothing(small, labels, tmp_path):
    (tree, noaa), out = small, tmp_path / "out"
    assert "Add --noaa" in refused(main, tree, "--out", out, "--channels", "noaa")
    assert "not a folder" in refused(main, tree, "--out", out, "--noaa", tmp_path / "nowhere")
    assert "only with the source demo" in refused(main, tree, "--out", out, "--noaa", "demo")
    options = ["--channels", "noaa", "--noaa", noaa]
    assert "Found no meta_data.csv" in refused(main, noaa, "--out", out, *options)
    assert "holds a dataset" in refused(main, labels, "--out", labels, *options)
    for path in labels.iterdir():
        path.write_text(path.read_text().replace("\n900", "\n905"))
    assert "NOAA's number" in refused(main, labels, "--out", out, *options)
    assert not out.exists()
    with pytest.raises(InputError, match="not empty"):
        demo.generate_reports(tree, labels)


def test_any_flipped_byte_is_named(small, labels, tmp_path):
    out, rng = tmp_path / "out", np.random.default_rng(0)
    assert set(FEATURES) < set(packed(labels, out, "--channels", "noaa", "--noaa", small[1]).noaa().table)
    for path in (out / "noaa.csv", out / "samples.csv"):
        data = path.read_bytes()
        for at in [*range(200), *rng.integers(len(data), size=50)]:
            path.write_bytes(data[:at] + bytes([data[at] ^ rng.integers(1, 256)]) + data[at + 1 :])
            with pytest.raises(InputError, match=path.name):
                Pack(out)
        path.write_bytes(data)
