"""Score a CSV of forecasts: TSS, Gini and more, with 95% intervals if it has a column of regions."""

import argparse

from data_prep.plumbing.errors import short_errors
from data_prep.plumbing.files import user_path
from flarebench.scoring.flags import add_reading_flags


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.score", description=__doc__)
    parser.add_argument("forecasts", type=user_path)
    add_reading_flags(parser, "a chance of one half")
    parser.add_argument(
        "--label", metavar="COLUMN", default="label", help="1 or 0, Y or N, a flux or a class (default: label)"
    )
    parser.add_argument("--event", metavar="LEVEL", help="the least flux or class that is an event, such as M1.0")
    parser.add_argument("--group", metavar="COLUMN", help="resampled for intervals (default: region or group)")
    parser.add_argument(
        "--climatology", type=float, metavar="RATE", help="Brier skill's reference (default: the file's rate)"
    )
    parser.add_argument("--split", help="the split to score (default: test, or in predict's output all held-out rows)")
    parser.add_argument("--scenario", help="the scenario to score (default: each apart)")
    parser.add_argument("--by", metavar="COLUMN", help="score each value of this column apart")
    parser.add_argument("--json", action="store_true", help="print JSON, keyed by model and scenario if several")
    args = vars(parser.parse_args(argv))

    from flarebench.scoring.choices import Choices
    from flarebench.scoring.forecast_file import score_file
    from flarebench.scoring.output import as_json, as_text

    path, wants_json = args.pop("forecasts"), args.pop("json")
    choices = Choices(**args)
    parts = score_file(path, choices)
    print(as_json(parts, choices.by) if wants_json else as_text(parts), end="")


if __name__ == "__main__":
    main()
