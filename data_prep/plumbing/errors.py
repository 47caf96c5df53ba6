"""Errors that the user can put right, and how commands report them."""

import difflib
import importlib.util
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the cause and the next step."""


def choose(what: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case."""
    typed = str(value).strip().lower()
    if typed in choices:
        return typed
    close = difflib.get_close_matches(typed, choices, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise InputError(f"Unknown {what} '{value}'.{hint} Choose from: {', '.join(choices)}.")


def require_extra(extra: str, *modules: str) -> None:
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        raise InputError(f'This needs {", ".join(missing)}. In flarebench\'s checkout, run: pip install ".[{extra}]"')


def some(items: Collection[str], most: int = 5) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(list(items)[:most]) + more


@contextmanager
def short_errors() -> Iterator[None]:
    """Around a command's `main`: bad input and file trouble end in a message, not a traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Check the path, its permissions and the free disk space.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
