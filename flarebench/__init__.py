"""Solar-flare forecasting on the SDOBenchmark images."""
