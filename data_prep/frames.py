"""Decoded frames of one channel, and the rule for which of them a model may use."""

from dataclasses import dataclass, field

import numpy as np

from data_prep.channels import SIZE, STEPS

MASKS = ("present", "flagged", "blank")
FLAT = 4  # grey levels from darkest to brightest; JPEG leaves that much ripple


@dataclass
class Frames:
    images: np.ndarray  # N × 4 × 256 × 256 uint8
    present: np.ndarray  # N × 4, like the next two
    flagged: np.ndarray
    blank: np.ndarray
    synthetic: bool = False
    unreadable: list[str] = field(default_factory=list)

    @classmethod
    def empty(cls, count: int) -> "Frames":
        masks = np.zeros((len(MASKS), count, STEPS), bool)
        return cls(np.zeros((count, STEPS, SIZE, SIZE), np.uint8), *masks)


def is_blank(images: np.ndarray) -> np.ndarray:
    """Flat frames, such as black or white ones."""
    return np.ptp(images, axis=(-2, -1)) <= FLAT


def is_usable(present: np.ndarray, flagged: np.ndarray, blank: np.ndarray) -> np.ndarray:
    return present & ~flagged & ~blank
