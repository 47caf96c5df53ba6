"""What the user has said about a file of forecasts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from data_prep.plumbing.errors import InputError


@dataclass(frozen=True)
class Choices:
    """The flags of `flarebench.score`. None means that the flag wasn't given."""

    score: str | None = None
    kind: str | None = None
    threshold: str | None = None
    missing: Sequence[str] = ()
    label: str = "label"
    event: str | None = None
    group: str | None = None
    climatology: float | None = None
    split: str | None = None
    scenario: str | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        if self.climatology is not None and not 0 < self.climatology < 1:
            raise InputError("--climatology is an event rate. Give a number between 0 and 1.")


def as_number(text: str) -> float:
    """A number as typed, or NaN."""
    try:
        return float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        return math.nan
