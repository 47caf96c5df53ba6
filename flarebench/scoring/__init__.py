"""Scoring anyone's CSV of forecasts: what its columns mean, which rows count, and their scores."""
