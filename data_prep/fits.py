"""Make one sample's folder from full-disk AIA and HMI FITS files, for flarebench.predict."""

import argparse
import re
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path

from data_prep.channels import OBSERVATION_MINUTES, STEP_MINUTES, STEP_TOLERANCE_MINUTES, nearest_step
from data_prep.plumbing.errors import InputError, require_extra, short_errors, some
from data_prep.plumbing.files import atomic, user_path

SUFFIXES = (".fits", ".fit", ".fts")


def parse_position(text: str) -> tuple[float, float]:
    """Stonyhurst longitude and latitude in degrees, from NOAA's notation."""
    match = re.fullmatch(r"([NS])(\d+\.?\d*)\s*([EW])(\d+\.?\d*)", text.strip().upper())
    if not match or max(float(match[2]), float(match[4])) > 90:
        raise InputError(f"'{text}' is not a position on the visible disk. Write it like N12W34, each up to 90.")
    return float(match[4]) * (1 if match[3] == "W" else -1), float(match[2]) * (1 if match[1] == "N" else -1)


def utc(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def make_sample(files: list[Path], position: str, time: datetime, out: Path, seen: datetime | None = None) -> list[str]:
    """Write the frames for a forecast window that opens at `time`, and return a line about each file.

    The region was at `position` at the time `seen`, by default `time`.
    """
    longitude, latitude = parse_position(position)
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Give a new folder as --out.")
    require_extra("fits", "sunpy")
    import sunpy.map

    from data_prep.sources import cutouts, images
    from data_prep.sources.dataset import frame_name

    region, start = (
        cutouts.region_at(longitude, latitude, seen or time),
        time - timedelta(minutes=OBSERVATION_MINUTES),
    )
    candidates, lines = [], []
    for file in files:
        try:
            with warnings.catch_warnings(action="ignore"):  # SDO's headers bend the FITS standard
                loaded = sunpy.map.Map(file)
                image = loaded[0] if isinstance(loaded, list) else loaded
                channel, (off, step) = (
                    cutouts.channel_of(image),
                    nearest_step(image.date.utc.datetime - start),
                )
                if channel is None or off > STEP_TOLERANCE_MINUTES or image.date.utc.datetime > time:
                    lines.append(
                        f"{file.name}: skipped, " + ("not at a time step" if channel else "not one of the ten channels")
                    )
                    continue
                pixels = cutouts.cut_out(image, region, channel)
                candidates.append((cutouts.is_flagged(image), off, file.name, channel, step, pixels))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"Can't use {file}: {str(error).splitlines()[0]}. Replace it or leave it out.") from None
    if not candidates:
        times = [f"{start + timedelta(minutes=m):%Y-%m-%d %H:%M}" for m in STEP_MINUTES]
        raise InputError(
            f"No file is an AIA or HMI image from within {STEP_TOLERANCE_MINUTES} minutes of {some(times)} UTC. "
            "Check --time."
        )
    for flagged, _, name, channel, step, pixels in sorted(candidates, key=lambda item: item[:3]):
        path = out / frame_name(start + timedelta(minutes=STEP_MINUTES[step]), channel)
        if path.exists():
            lines.append(f"{name}: skipped, another file fits its time step better")
            continue
        with atomic(path) as partial:
            images.save(partial, pixels, images.FLAGGED * flagged)
        lines.append(f"{name}: {path.name}" + ", flagged by its header and so not used in forecasts" * flagged)
    return lines


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m data_prep.fits", description=__doc__)
    parser.add_argument("files", nargs="+", type=user_path, help="FITS files, or folders of them")
    parser.add_argument("--position", required=True, help="the region's centre, such as N12W34")
    parser.add_argument(
        "--time",
        required=True,
        type=utc,
        help="when the forecast window opens, such as 2024-05-10T00:00 (UTC)",
    )
    parser.add_argument("--seen", type=utc, help="when the region was at that position (default: --time)")
    parser.add_argument("--out", required=True, type=user_path, help="a new folder")
    args = parser.parse_args(argv)
    files = [
        file
        for path in args.files
        for file in (
            sorted(f for f in path.rglob("[!.]*") if f.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
        )
    ]
    print("\n".join(make_sample(files, args.position, args.time, args.out, args.seen)))


if __name__ == "__main__":
    main()
