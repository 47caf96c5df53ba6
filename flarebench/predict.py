"""Forecast from a checkpoint or a folder of runs."""

import argparse

from data_prep.plumbing import terminal
from data_prep.plumbing.errors import InputError, require_extra, short_errors
from data_prep.plumbing.files import csv_text, user_path
from data_prep.plumbing.imports import lasting_imports
from data_prep.plumbing.outputs import Outputs

MOST_PRINTED = 10


def event_rate(text: str) -> float | dict[str, float]:
    if "=" not in text:
        return float(text)
    return {name: float(rate) for name, rate in (item.split("=") for item in text.split(","))}


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.predict", description=__doc__)
    parser.add_argument("model", type=user_path, help="a best.ckpt, or a folder whose runs form an ensemble")
    parser.add_argument(
        "source", type=user_path, help="a pack, a dataset's tree or zip, or a split's or sample's folder"
    )
    parser.add_argument("--out", type=user_path, default="forecasts.csv", help="default: %(default)s")
    parser.add_argument("--group", help="which model, if the folder holds several")
    parser.add_argument(
        "--event-rate",
        type=event_rate,
        help="such as 0.05, or c_plus=0.2,m_plus=0.03 (default: as in training)",
    )
    parser.add_argument(
        "--precision",
        choices=("auto", "32", "bf16"),
        default="auto",
        help="default: as in training, if fast here",
    )
    parser.add_argument(
        "--explain", action="store_true", help="also write a figure per sample, in a folder beside --out"
    )
    parser.add_argument("--noaa", help="for a model with `noaa`: a folder of NOAA's reports, a URL, or `download`")
    parser.add_argument("--device", help="cpu, cuda or cuda:1 (default: a GPU if there is one)")
    parser.add_argument("--trust", action="append", default=[], metavar="MODULE", help="may be imported by the model")
    args = parser.parse_args(argv)
    if args.out.name.lower() in ("meta_data.csv", "samples.csv"):
        raise InputError(f"A file named {args.out.name} would be read as data. Give a name like forecasts.csv.")
    outputs = Outputs(args.out.parent, "predict")
    outputs.claim(args.out)
    if args.explain:
        require_extra("explain", "captum")

    with lasting_imports():
        from flarebench.forecasting import Forecaster

        model = Forecaster.load(args.model, args.group, args.precision, args.device, args.trust)
    if args.event_rate is not None:
        model = model.with_event_rate(args.event_rate)
    table = model.forecast(args.source, args.noaa)
    outputs.write_text(args.out, csv_text(table))
    terminal.note(*table.attrs["notes"])
    if len(table) <= MOST_PRINTED:
        print(table.loc[:, :"status"].to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
    print(f"Wrote {table.id.nunique()} samples' forecasts to {args.out}")
    if args.explain:
        from flarebench.forecasting.explain import explain

        folder = args.out.with_name(f"{args.out.stem}_explained")
        print(f"Wrote {len(explain(model, args.source, table, folder, args.noaa))} figures to {folder}")


if __name__ == "__main__":
    main()
