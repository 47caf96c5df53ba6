"""Importing large libraries at the start of a command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Hide what is imported from the garbage collector.

    It would walk all of it several times while importing, again at exit, and in each forked process, copying it.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
