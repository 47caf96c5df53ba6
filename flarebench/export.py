"""Write a model as ONNX, with preprocessing and calibration inside, and check it with onnxruntime."""

import argparse

from data_prep.plumbing import terminal
from data_prep.plumbing.errors import require_extra, short_errors
from data_prep.plumbing.files import user_path
from data_prep.plumbing.imports import lasting_imports
from data_prep.plumbing.outputs import Outputs


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.export", description=__doc__)
    parser.add_argument("model", type=user_path, help="a best.ckpt, or a folder whose runs form an ensemble")
    parser.add_argument("--out", type=user_path, default="model.onnx", help="default: %(default)s")
    parser.add_argument("--group", help="which model, if the folder holds several")
    parser.add_argument("--trust", action="append", default=[], metavar="MODULE", help="may be imported by the model")
    args = parser.parse_args(argv)
    Outputs(args.out.parent, "export").claim(args.out)
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")

    with lasting_imports():
        from flarebench.forecasting import Forecaster
        from flarebench.forecasting.onnx_model import export

    model = Forecaster.load(args.model, args.group, precision="32", device="cpu", trust=args.trust)
    difference = export(model, args.out)
    print(terminal.wrapped(model.assumptions()))
    print(f"Wrote {args.out}. onnxruntime and PyTorch differ by at most {difference:.1e}.")


if __name__ == "__main__":
    main()
