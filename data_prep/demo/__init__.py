"""Synthetic images and reports. They show that code works, never that a model has skill."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from data_prep.channels import CHANNELS
from data_prep.demo.dataset import generate
from data_prep.demo.reports import generate_reports
from data_prep.pack.writing import write_pack
from data_prep.sources.dataset import Source

__all__ = ["demo_pack", "demo_reports", "demo_tree", "generate", "generate_reports"]

RAW = Path("data/raw")
PACK = Path("data/demo")
SCATTER = 0.22  # enough that no model is perfect, which would leave nothing to compare


def demo_pack() -> Path:
    """The pack behind `data=demo`, made on first use."""
    if not all((PACK / f"{name}.h5").exists() for name in CHANNELS):
        with Source(demo_tree(RAW), need_labels=True) as source:
            write_pack(source, PACK, CHANNELS)
    return PACK


def demo_tree(folder: Path) -> Path:
    """The demo dataset under `folder`, generated unless it is there."""
    return _made_once(folder / "demo", lambda out: generate(out, scatter=SCATTER))


def demo_reports(folder: Path) -> Path:
    """NOAA's reports for the demo dataset under `folder`, generated unless they are there."""
    tree = demo_tree(folder)
    return _made_once(folder / "demo-noaa", lambda out: generate_reports(tree, out))


def _made_once(root: Path, make: Callable[[Path], None]) -> Path:
    partial = root.with_name(f".{root.name}.partial")
    root.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(root.parent / ".lock"):
        if not root.exists():
            shutil.rmtree(partial, ignore_errors=True)
            make(partial)
            partial.rename(root)
    return root
