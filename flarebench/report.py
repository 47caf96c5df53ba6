"""Turn run folders into one HTML page, with each figure as PNG and PDF and each table as CSV and LaTeX."""

import argparse
from functools import partial

from data_prep.plumbing.errors import short_errors
from data_prep.plumbing.files import user_path
from flarebench.scoring.flags import add_reading_flags
from flarebench.training.tracking import MODES


@short_errors()
def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)

    from flarebench.reporting.outside import read_outsiders
    from flarebench.reporting.publish import publish
    from flarebench.reporting.report import build_report
    from flarebench.reporting.request import Request, parse_divisions, parse_event_rate
    from flarebench.scoring.choices import Choices

    choices = Choices(score=args.score, kind=args.kind, threshold=args.threshold, missing=args.missing)
    request = Request(
        only=args.only,
        labels=dict(args.name),
        outsiders=[outsider for path in args.outside for outsider in read_outsiders(path, choices)],
        by=parse_divisions(args.by),
        event_rates=dict(map(parse_event_rate, args.event_rate)),
        data=args.data,
    )
    report = build_report(args.runs, request)
    page = report.write(args.out)
    print(f"{report.summary()}\n\nReport: {page}")
    if args.wandb:
        print(publish(report, args.out, args.wandb_mode))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m flarebench.report", description=__doc__)
    parser.add_argument("runs", nargs="?", type=user_path, default="multirun", help="default: %(default)s")
    parser.add_argument("--out", type=user_path, default="report", help="default: %(default)s")
    parser.add_argument("--data", type=user_path, metavar="PACK", help="the runs' pack, if it has moved")
    parser.add_argument("--wandb", action="store_true", help="also log it as one run in the sweep's W&B project")
    parser.add_argument("--wandb-mode", choices=MODES, default="auto", help="default: %(default)s")

    repeatable = partial(parser.add_argument_group("may be repeated").add_argument, action="append", default=[])
    repeatable("--only", metavar="PATTERN", help="keep these models or channels, as in resnet50, 94 or '94 res*'")
    repeatable("--name", nargs=2, metavar=("KEY", "LABEL"), help="what to call a model or channel")
    repeatable("--by", metavar="year|longitude|flaring", help="also score these strata apart")
    repeatable("--event-rate", metavar="SCENARIO=RATE", help="also score at this event rate, as in m_plus=0.035")
    repeatable("--with", dest="outside", type=user_path, metavar="THEIRS.csv", help="has id,scenario,probability")
    add_reading_flags(parser.add_argument_group("how --with is read"), "the training split's event rate")
    return parser


if __name__ == "__main__":
    main()
