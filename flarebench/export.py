"""Write a model as ONNX, with preprocessing and calibration inside, and check it with onnxruntime."""

import argparse

from data_prep.plumbing.errors import InputError, require_extra, short_errors
from data_prep.plumbing.files import user_path


@short_errors()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m flarebench.export", description=__doc__)
    parser.add_argument("model", type=user_path, help="a best.ckpt, or a folder whose runs form an ensemble")
    parser.add_argument("--out", type=user_path, default="model.onnx", help="default: %(default)s")
    parser.add_argument("--group", help="which model, if the folder holds several")
    args = parser.parse_args(argv)
    if args.out.suffix.lower() != ".onnx":
        raise InputError(f"--out {args.out} could overwrite data or a model. Give a name like model.onnx.")
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")

    from flarebench.forecasting import Forecaster
    from flarebench.forecasting.onnx_model import export

    model = Forecaster.load(args.model, args.group, precision="32", device="cpu")
    difference = export(model, args.out)
    print("\n".join(model.assumptions()))
    print(f"Wrote {args.out}. onnxruntime and PyTorch differ by at most {difference:.1e}.")


if __name__ == "__main__":
    main()
