"""A pack: one table of samples, one HDF5 file per channel, and what NOAA's reports say."""

from data_prep.pack.reading import Pack

__all__ = ["Pack"]
