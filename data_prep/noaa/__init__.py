"""NOAA's daily reports, and what they say about a region when a forecast window opens."""

from data_prep.noaa.features import FEATURES, HISTORY, SUMMARY, describe
from data_prep.noaa.reports import Reports

__all__ = ["FEATURES", "HISTORY", "SUMMARY", "Reports", "describe"]
