"""Times are in UTC, and carry no zone."""

import argparse
from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def utc(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def time_argument(text: str) -> datetime:
    try:
        return utc(text.strip())
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"'{text}' is not a time. Write it like 2024-05-09T12:00, in UTC.") from None
