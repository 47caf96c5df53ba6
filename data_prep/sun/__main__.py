"""Cut every region on the Sun out of the public archives' images, as labelled samples in SDOBenchmark's layout."""

import argparse

from data_prep.channels import image_channels, parse_channels
from data_prep.plumbing import terminal
from data_prep.plumbing.errors import InputError, short_errors
from data_prep.plumbing.files import user_path
from data_prep.sun.arguments import NO_IMAGES, add_arguments, daily_times
from data_prep.sun.names import ARCHIVED


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m data_prep.sun", description=__doc__)
    add_arguments(parser, need_time=True)
    parser.add_argument("--channels", help="such as 94,magnetogram (default: all but continuum, which is not archived)")
    parser.add_argument("--out", required=True, type=user_path, help="the tree; a second run resumes or extends it")
    args = parser.parse_args(argv)
    asked = image_channels(parse_channels(args.channels)) if args.channels is not None else ARCHIVED
    channels = tuple(name for name in asked if name in ARCHIVED)
    if not channels:
        raise InputError(f"The archives have no {args.channels} images. Choose from: {', '.join(ARCHIVED)}.")
    _write_tree(args, channels)


def _write_tree(args: argparse.Namespace, channels: tuple[str, ...]) -> None:
    from data_prep.sun.archive import open_archive
    from data_prep.sun.cutting import Tally, cut_frames, wanted_frames
    from data_prep.sun.regions import choose_regions, open_reports, outcomes, regions_at
    from data_prep.sun.tree import SampleTree

    times, tree = daily_times(args.time, args.until), SampleTree(args.out)
    archive = None if args.images == NO_IMAGES else open_archive(args.images, args.raw)
    reports = open_reports(args.noaa, times, args.raw)
    rows = choose_regions(regions_at(reports, times), args.region)
    if rows.empty:
        raise InputError("NOAA lists no region at that time, so there is no sample. Give another --time.")
    rows = rows.join(outcomes(reports, rows.region, rows.time))
    tree.add_samples(rows)

    wanted = wanted_frames(rows, channels) if archive else {}
    lacking, tally, written = tree.lacking(wanted), Tally(), 0
    kept = sum(map(len, wanted.values())) - sum(map(len, lacking.values()))
    for frame in cut_frames(archive, lacking, tally) if archive else ():
        tree.add_frame(frame)
        written += 1

    unlabelled = rows.unlabelled[rows.unlabelled != ""].value_counts()
    notes = [
        f"{count} samples have no label, because {why}. Packing leaves them out." for why, count in unlabelled.items()
    ]
    terminal.note(*reports.notes, *tally.lines(), *notes)
    print(f"{len(rows)} samples of {rows.region.nunique()} regions in {args.out}: {written} new frames, {kept} kept")
    if tally.down:
        raise InputError("The image archive is down. Run the command again later, and it resumes.")
    if archive and not written + kept:
        raise InputError(f"No image was found for these times. Check --images, or give --images {NO_IMAGES}.")


if __name__ == "__main__":
    main()
