"""Turn run folders into one HTML page, with each figure as PNG and PDF and each table as CSV and LaTeX."""

import argparse

from data_prep.plumbing.errors import short_errors
from data_prep.plumbing.files import user_path
from flarebench.training.tracking import MODES


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.report", description=__doc__)
    parser.add_argument("runs", nargs="?", type=user_path, default="multirun", help="default: %(default)s")
    parser.add_argument("--out", type=user_path, default="report", help="default: %(default)s")
    parser.add_argument("--wandb", action="store_true", help="also log it as one run in the sweep's W&B project")
    parser.add_argument("--wandb-mode", choices=MODES, default="auto", help="default: %(default)s")
    args = parser.parse_args(argv)

    from flarebench.reporting.publish import publish
    from flarebench.reporting.report import build_report

    report = build_report(args.runs)
    page = report.write(args.out)
    print(f"{report.summary()}\nReport: {page}")
    if args.wandb:
        print(publish(report, args.out, args.wandb_mode))


if __name__ == "__main__":
    main()
