"""Solar-flare forecasting on the SDOBenchmark images."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# onnxruntime sends telemetry unless this is set before it loads, and torch and torchmetrics may load it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from flarebench.data.datamodule import FlareDataModule
    from flarebench.forecasting import Forecaster
    from flarebench.models.module import FlareModule

__all__ = ["FlareDataModule", "FlareModule", "Forecaster"]
_HOMES = {"FlareDataModule": "data.datamodule", "FlareModule": "models.module", "Forecaster": "forecasting"}


def __getattr__(name: str) -> Any:
    """Import the public classes on first use, so that commands without torch start quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'flarebench' has no attribute '{name}'")
    return getattr(importlib.import_module(f"flarebench.{_HOMES[name]}"), name)
