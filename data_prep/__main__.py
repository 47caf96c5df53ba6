"""Pack SDOBenchmark images into one HDF5 file per channel, and add what NOAA's daily reports say."""

import argparse

from rich.console import Console
from rich.progress import Progress

from data_prep.channels import NOAA, image_channels, parse_channels
from data_prep.plumbing.errors import InputError, short_errors
from data_prep.plumbing.files import user_path
from data_prep.sources.download import ARCHIVES, BASE_URL, download_archive


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m data_prep", description=__doc__)
    parser.add_argument("source", help="a folder or a zip; `example` or `full` to download; `demo` to generate")
    parser.add_argument("--out", type=user_path, default="data/pack", help="the pack (default: %(default)s)")
    parser.add_argument("--channels", help="such as 94,211, or noaa for no images (default: all that the source has)")
    parser.add_argument("--noaa", help="add NOAA's daily reports: a folder, a URL, `download`, or `demo` to generate")
    parser.add_argument(
        "--raw",
        type=user_path,
        default="data/raw",
        help="for downloads and demo data (default: %(default)s)",
    )
    parser.add_argument("--mirror", default=BASE_URL, help="where the archives lie (default: %(default)s)")
    args = parser.parse_args(argv)
    channels = parse_channels(args.channels) if args.channels is not None else ()
    if NOAA in channels and args.noaa is None:
        raise InputError("--channels noaa needs NOAA's reports. Add --noaa with a folder, a URL, or download.")
    if args.noaa == "demo" and args.source != "demo":
        raise InputError("--noaa demo goes only with the source demo. Give a folder, a URL, or download.")
    _pack(args, channels)


def _pack(args: argparse.Namespace, channels: tuple[str, ...]) -> None:
    from data_prep.demo import demo_reports, demo_tree
    from data_prep.noaa import Reports
    from data_prep.pack.summary import summarise
    from data_prep.pack.writing import write_noaa, write_pack
    from data_prep.sources.dataset import Source

    if args.source in ARCHIVES:
        path = download_archive(args.source, args.raw, args.mirror)
    else:
        path = demo_tree(args.raw) if args.source == "demo" else user_path(args.source)
    console, reports, results = Console(stderr=True), None, []
    with Source(path, need_labels=True, need_images=channels != (NOAA,)) as source:
        if args.noaa is not None:  # first, so that a wrong --noaa is refused before the long work
            with console.status("Reading NOAA's reports"):
                where = str(demo_reports(args.raw)) if args.noaa == "demo" else args.noaa
                reports = Reports.open_for(where, source.samples.end, args.raw)
        if source.channels:
            with Progress(console=console) as bar:
                task, wanted = bar.add_task("Packing", total=1), image_channels(channels) or source.channels
                results = write_pack(source, args.out, wanted, lambda share: bar.advance(task, share))
        noaa = write_noaa(source, args.out, reports) if reports else None
    print(summarise(source, results, noaa, args.out))


if __name__ == "__main__":
    main()
