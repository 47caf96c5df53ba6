"""Solar-flare forecasting on the SDOBenchmark images."""

import os

# onnxruntime sends telemetry unless this is set before it loads, and torch and torchmetrics may load it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
