"""Errors that the user can put right, and how commands report them."""

import difflib
import errno
import importlib.util
import io
import math
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TextIO


class InputError(ValueError):
    """Bad input. The message names the cause and the next step."""


def choose(what: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case."""
    typed = str(value).strip().lower()
    if typed in choices:
        return typed
    close = difflib.get_close_matches(typed, choices, n=1) or [each for each in choices if each.endswith(f".{typed}")]
    hint = f" Did you mean {close[0]}?" if close else ""
    raise InputError(f"Unknown {what} '{value}'.{hint} Choose from: {', '.join(choices)}.")


def check_range(key: str, value: object, low: float, high: float = math.inf, whole: bool = False) -> None:
    if not (isinstance(value, int if whole else int | float) and low <= value <= high and math.isfinite(value)):
        limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise InputError(f"{key}={value} is out of range. Give a {'whole number' if whole else 'number'} {limits}.")


def require_extra(extra: str, *modules: str) -> None:
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        raise InputError(f'This needs {some(missing)}. In flarebench\'s checkout, run: pip install -e ".[{extra}]"')


def some(items: Collection[str], most: int = 5) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(list(items)[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def explain_os_error(error: OSError) -> str:
    if error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
        return f"{error}. This file system has no file locks. Write to a local disk, or have locking switched on."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{error}. Free some disk space, and run the command again."
    return f"{error}. Check the path and its permissions."


class _Stream(io.FileIO):
    """Standard output or error that falls silent once nobody reads it, as after `| head`."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _steady(stream: Any) -> TextIO:
    """The stream, such that neither a closed pipe nor a file name that isn't UTF-8 makes printing fail."""
    stream.flush()
    raw = _Stream(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "backslashreplace", line_buffering=True)


@contextmanager
def short_errors() -> Iterator[None]:
    """Around a command's `main`: bad input and file trouble end in a message, not a traceback."""
    if sys.stdout is sys.__stdout__ and sys.stderr is sys.__stderr__ and os.name == "posix":
        sys.stdout, sys.stderr = _steady(sys.stdout), _steady(sys.stderr)
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {explain_os_error(error)}")
    except UnicodeEncodeError as error:
        sys.exit(f"error: a name near '{error.object[max(0, error.start - 40) : error.end]}' is not UTF-8. Rename it.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
