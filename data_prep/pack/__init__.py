"""A pack: one table of samples, and one HDF5 file per channel."""

from data_prep.pack.reading import Pack

__all__ = ["Pack"]
