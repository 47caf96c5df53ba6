"""Measure flarebench beside plain PyTorch and Pillow, on this machine's CPU or its first GPU."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import commands, floor, full_size, outlook, packing, prediction, training
from benchmarks.measure import Bench, command
from data_prep.demo import demo_tree
from data_prep.plumbing.parallel import cores

PARTS = {
    "epoch": training.report,
    "pack": packing.report,
    "commands": commands.report,
    "predict": prediction.report,
    "floor": floor.report,
    "forecast": outlook.report,
    "full": full_size.report,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--source", type=Path, help="a dataset's folder (default: synthetic images)")
    parser.add_argument(
        "--labels", type=Path, help="a folder with the full training.csv and test.csv, for `floor` and `full`"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--networks", nargs="+", default=["resnet50", "googlenet", "densenet121"])
    parser.add_argument("--samples", type=int, default=256, help="the most training samples in a timed epoch")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ |= {"WANDB_MODE": "offline", "WANDB_DATA_DIR": folder}
        source = args.source.resolve() if args.source else demo_tree(work)
        command("data_prep", source, "--out", work / "pack")
        bench = Bench(source, work / "pack", work, args.labels, args.networks, args.samples)
        print(f"{cores()} cores, {'real' if args.source else 'SYNTHETIC'} images")
        for name in args.only:
            for line in PARTS[name](bench):
                print(line, flush=True)


if __name__ == "__main__":
    main()
