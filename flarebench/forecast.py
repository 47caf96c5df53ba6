"""Forecast flares in the next 24 hours, for every region on the Sun and for the whole disk."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from data_prep.plumbing import terminal
from data_prep.plumbing.errors import InputError, require_extra, short_errors
from data_prep.plumbing.files import csv_text, user_path
from data_prep.plumbing.outputs import Outputs
from data_prep.sun.arguments import NO_IMAGES, add_arguments, daily_times

if TYPE_CHECKING:
    from data_prep.sun.archive import Archive
    from flarebench.outlook.model import Model


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.forecast", description=__doc__)
    add_arguments(parser, need_time=False)
    parser.add_argument(
        "--model", type=user_path, help="a best.ckpt, or a folder of runs (default: the one that ships)"
    )
    parser.add_argument("--group", help="which model, if the folder holds several")
    parser.add_argument("--trust", action="append", default=[], metavar="MODULE", help="may be imported by the model")
    parser.add_argument("--out", type=user_path, default="forecast", help="a folder (default: %(default)s)")
    args = parser.parse_args(argv)
    times = daily_times(args.time, args.until)
    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"--out {args.out} is a file. Give a folder.")
    outputs, table, page = Outputs(args.out, "forecast"), args.out / "forecast.csv", args.out / "index.html"
    outputs.claim(table, page)

    from data_prep.sun.regions import open_reports
    from flarebench.outlook.issuing import issue
    from flarebench.outlook.page import render
    from flarebench.outlook.wording import summary

    model = _open_model(args.model, args.group, args.trust)
    archive, without_images = _open_images(args.images, args.raw, model)
    outlook = issue(model, open_reports(args.noaa, times, args.raw), times, args.region, archive)
    outlook.cautions[:0] = without_images
    outputs.write_text(table, csv_text(outlook.table()))
    outputs.write_text(page, render(outlook))
    terminal.note(*outlook.notes, *outlook.cautions, model.meaning)
    print(f"{summary(outlook)}\nWrote {page} and {table}")


def _open_model(path: Path | None, group: str | None, trust: list[str]) -> "Model":
    from flarebench.outlook.model import Model
    from flarebench.outlook.weights import SHIPPED, WEIGHTS

    if path is None or (path / WEIGHTS).is_file():
        return Model(path or SHIPPED)
    from flarebench.outlook.own_model import OwnModel

    return OwnModel(path, group, trust)


def _open_images(images: str | None, cache: Path, model: "Model") -> tuple["Archive | None", list[str]]:
    """The archive, or else a line on why there is none."""
    from data_prep.sun.archive import open_archive

    alone = "This forecast rests on NOAA's reports alone."
    if images == NO_IMAGES and not model.uses_reports:
        raise InputError(f"This model needs images. Leave out --images {NO_IMAGES}, or --model.")
    if images == NO_IMAGES or not model.image_channels:
        return None, [alone]
    if images is None and model.uses_reports:
        try:
            require_extra("fits", "sunpy")
        except InputError as error:
            return None, [f"{alone} To add images: {error}"]
    return open_archive(images, cache), []


if __name__ == "__main__":
    main()
