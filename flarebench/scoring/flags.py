"""The flags that say how to read a file's forecasts, for `score` and for `report --with`."""

import argparse


def add_reading_flags(parser: argparse._ActionsContainer, usual_threshold: str) -> None:
    parser.add_argument("--score", metavar="COLUMN", help="the forecasts (default: probability, or the only candidate)")
    parser.add_argument(
        "--kind",
        choices=("probability", "percent", "score", "flux"),
        help="from 0 to 1 (default); from 0 to 100; any number, where higher means likelier; W/m² or classes",
    )
    parser.add_argument(
        "--threshold",
        help=f"alarm at this or above, in the kind's units (default: the forecast column, else {usual_threshold})",
    )
    parser.add_argument(
        "--missing",
        metavar="VALUE",
        action="append",
        default=[],
        help="marks no forecast, as in --missing=-999; may be repeated",
    )
