"""Packing beside a serial Pillow loop that writes the same pixels and flags to HDF5."""

import csv
import io
import shutil
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from benchmarks.measure import command


def serial_pillow(source, out):
    out.mkdir()
    archive = zipfile.ZipFile(source) if source.is_file() else None
    names = (
        archive.namelist()
        if archive
        else [str(path) for path in source.glob("*/*/*/*")] + [str(path) for path in source.glob("*/*.csv")]
    )
    read = archive.read if archive else lambda name: Path(name).read_bytes()
    ids = [row["id"] for n in names if n.endswith(".csv") for row in csv.DictReader(read(n).decode().splitlines())]
    frames = defaultdict(lambda: defaultdict(list))
    for name in sorted(name for name in names if name.endswith(".jpg")):
        *_, region, sample, file = name.split("/")
        frames[file[19:-4]][f"{region}_{sample}"].append(name)
    for channel, samples in frames.items():
        with h5py.File(out / f"{channel}.h5", "w") as file:
            images, flagged = (
                file.create_dataset("images", (len(ids), 4, 256, 256), np.uint8),
                np.zeros((len(ids), 4), bool),
            )
            for row, sample in enumerate(ids):
                planes = np.zeros((4, 256, 256), np.uint8)
                for step, name in enumerate(samples[sample][:4]):
                    with Image.open(io.BytesIO(read(name))) as image:
                        planes[step], flagged[row, step] = np.asarray(image), image.getexif().get(270) == "flagged"
                images[row] = planes
            file["flagged"] = flagged


def compare(source, out, repeats=3):
    """The best of a few alternating runs of each whole command."""
    costs = {"benchmarks.packing": [], "data_prep": []}
    for _ in range(repeats):
        for module, found in costs.items():
            found.append(command(module, source, "--out", out))
            shutil.rmtree(out)
    serial, ours = map(min, costs.values())
    return f"{serial.seconds / ours.seconds:.2f}× serial Pillow ({ours}; serial {serial.seconds:.1f} s)"


def report(bench):
    yield f"packing a folder: {compare(bench.source, bench.work / 'packed')}"
    archive = shutil.make_archive(bench.work / "source", "zip", bench.source)
    yield f"packing a zip: {compare(archive, bench.work / 'packed')}"


if __name__ == "__main__":
    serial_pillow(Path(sys.argv[1]), Path(sys.argv[3]))
