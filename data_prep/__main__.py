"""Pack SDOBenchmark images into one HDF5 file per channel."""

import argparse

from data_prep.channels import parse_channels
from data_prep.plumbing.errors import short_errors
from data_prep.plumbing.files import user_path
from data_prep.sources.download import ARCHIVES, BASE_URL, download_archive


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m data_prep", description=__doc__)
    parser.add_argument("source", help="a folder or a zip; `example` or `full` to download; `demo` to generate")
    parser.add_argument("--out", type=user_path, default="data/pack", help="the pack (default: %(default)s)")
    parser.add_argument("--channels", help="such as 94,211 (default: all that the source has)")
    parser.add_argument(
        "--raw",
        type=user_path,
        default="data/raw",
        help="for downloads and demo images (default: %(default)s)",
    )
    parser.add_argument("--mirror", default=BASE_URL, help="where the archives lie (default: %(default)s)")
    args = parser.parse_args(argv)
    channels = parse_channels(args.channels) if args.channels is not None else None

    from rich.console import Console
    from rich.progress import Progress

    from data_prep.demo import demo_tree
    from data_prep.pack.summary import summarise
    from data_prep.pack.writing import write_pack
    from data_prep.sources.dataset import Source

    if args.source in ARCHIVES:
        path = download_archive(args.source, args.raw, args.mirror)
    else:
        path = demo_tree(args.raw) if args.source == "demo" else user_path(args.source)
    with Source(path, need_labels=True) as source, Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Packing")
        results = write_pack(
            source, args.out, channels or source.channels, lambda share: bar.advance(task, 100 * share)
        )
    print(summarise(source, results, args.out))


if __name__ == "__main__":
    main()
