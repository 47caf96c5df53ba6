"""Make one sample's folder from full-disk AIA and HMI FITS files, for flarebench.predict."""

import argparse
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES, STEP_TOLERANCE_MINUTES, nearest_step
from data_prep.plumbing.errors import InputError, require_extra, short_errors
from data_prep.plumbing.files import atomic, user_path
from data_prep.plumbing.times import time_argument
from data_prep.positions import LIMB, Position
from data_prep.sources import images
from data_prep.sources.steps import frame_name

FITS_NAME = re.compile(r".*\.(fits?|fts)(\.(gz|fz|bz2))?", re.IGNORECASE)
OBSERVATION = timedelta(minutes=OBSERVATION_MINUTES)
MOST_REASONS = 10


@dataclass
class Candidate:
    """A file's frame, which another file may beat to its time step."""

    file: Path
    frame_name: str
    minutes_off: float
    flag: str
    pixels: np.ndarray


def find_files(paths: list[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give FITS files, or folders of them.")
        found = [file for file in path.rglob("[!.]*") if FITS_NAME.fullmatch(file.name)] if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no file that ends in .fits, .fits.gz or .fits.fz. Give another folder.")
        files += sorted(found)
    return files


def make_sample(files: list[Path], region: Position, time: datetime, out: Path) -> list[str]:
    """Write the frames for a forecast window that opens at `time`, and return a line about each file."""
    if abs(region.at(time).longitude) > LIMB:
        raise InputError(f"At --time the region is behind the limb, at {region.at(time)}. Check --position and --seen.")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Give a new folder as --out.")
    require_extra("fits", "sunpy")
    candidates, lines = [], []
    for file in files:
        try:
            candidates.append(_candidate(file, region, time))
        except InputError as reason:
            lines.append(f"{file.name}: skipped, {reason}")
    if not candidates:
        more = [f"and {len(lines) - MOST_REASONS} more"] if len(lines) > MOST_REASONS else []
        raise InputError("\n".join(["No file gives a frame.", *lines[:MOST_REASONS], *more]))
    for candidate in sorted(candidates, key=lambda each: (bool(each.flag), each.minutes_off, each.file)):
        lines.append(f"{candidate.file.name}: {_write(candidate, out)}")
    return lines


def _candidate(file: Path, region: Position, time: datetime) -> Candidate:
    from data_prep.sources.cutouts import Disk

    disk, start = Disk(file), time - OBSERVATION
    minutes_off, step = nearest_step(disk.time - start)
    step_time = start + timedelta(minutes=STEP_MINUTES[step])
    taken = f"it was taken at {disk.time:%Y-%m-%d %H:%M:%S} UTC"
    if disk.time > time:
        raise InputError(f"{taken}, after the forecast window opens. Check --time.")
    if minutes_off > STEP_TOLERANCE_MINUTES:
        raise InputError(f"{taken}, and the nearest time step is {step_time:%Y-%m-%d %H:%M}. Check --time.")
    return Candidate(file, frame_name(step_time, disk.channel), minutes_off, disk.flag, disk.cut_out(region))


def _write(candidate: Candidate, out: Path) -> str:
    path = out / candidate.frame_name
    if path.exists():
        return "skipped, another file fits its time step better"
    with atomic(path) as partial:
        images.save(partial, candidate.pixels, images.FLAGGED if candidate.flag else "")
    if candidate.flag:
        return f"{path.name}, flagged and so not used in forecasts: {candidate.flag}"
    return path.name


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m data_prep.fits", description=__doc__)
    parser.add_argument("files", nargs="+", type=user_path, help="FITS files, or folders of them")
    parser.add_argument("--position", required=True, help="the region's centre, such as N12W34")
    parser.add_argument(
        "--time",
        required=True,
        type=time_argument,
        help="when the forecast window opens, such as 2024-05-10T00:00 (UTC)",
    )
    parser.add_argument("--seen", type=time_argument, help="when the region was at that position (default: --time)")
    parser.add_argument("--out", required=True, type=user_path, help="a new folder")
    args = parser.parse_args(argv)
    region = Position.parse(args.position, args.seen or args.time)
    print("\n".join(make_sample(find_files(args.files), region, args.time, args.out)))


if __name__ == "__main__":
    main()
