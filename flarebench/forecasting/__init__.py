"""Using a trained model: forecasts, explanations and export."""

from flarebench.forecasting.forecaster import Forecaster

__all__ = ["Forecaster"]
