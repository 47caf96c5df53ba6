"""Score a CSV of forecasts: TSS, Gini and more, with 95% intervals if it has a column of regions."""

import argparse

from data_prep.plumbing.errors import short_errors
from data_prep.plumbing.files import user_path


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.score", description=__doc__)
    parser.add_argument("forecasts", type=user_path)
    parser.add_argument("--score", metavar="COLUMN", help="higher means likelier (default: score, else probability)")
    parser.add_argument("--label", metavar="COLUMN", default="label", help="1 for an event (default: label)")
    parser.add_argument("--group", metavar="COLUMN", help="resampled for intervals (default: region or group)")
    parser.add_argument(
        "--threshold",
        type=float,
        help="alarm at score >= this (default: the forecast column, else 0.5, or 0 for logits)",
    )
    parser.add_argument(
        "--climatology", type=float, metavar="RATE", help="Brier skill's reference (default: the file's rate)"
    )
    parser.add_argument("--split", help="the value of the split column to score (default: test)")
    parser.add_argument("--scenario", help="the value of the scenario column to score (default: each apart)")
    parser.add_argument("--json", action="store_true", help="print JSON, keyed by scenario if there are several")
    args = vars(parser.parse_args(argv))

    from flarebench.reporting.forecast_file import Choices, describe, score_file
    from flarebench.runs.folder import to_json

    path, as_json = args.pop("forecasts"), args.pop("json")
    results = score_file(path, Choices(**args))
    if as_json:
        print(to_json(results if len(results) > 1 else next(iter(results.values()))), end="")
    else:
        print("\n\n".join(describe(scenario, result) for scenario, result in results.items()))


if __name__ == "__main__":
    main()
