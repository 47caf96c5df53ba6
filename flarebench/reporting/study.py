"""What the study reports, to set beside runs that follow its protocol."""

from typing import NamedTuple


class Reported(NamedTuple):
    text: str
    low: float
    high: float


REPORTED = {
    ("m_vs_0", "tss"): Reported("often above 0.80, best 0.86", 0.80, 0.86),
    ("m_vs_0", "gini"): Reported("above 0.90", 0.90, 1.0),
    ("c_vs_0", "tss"): Reported("0.40 to 0.60", 0.40, 0.60),
    ("c_vs_0", "gini"): Reported("0.60 to 0.70", 0.60, 0.70),
    ("m_vs_c", "tss"): Reported("best 0.57 to 0.59", 0.57, 0.59),
    ("m_vs_c", "gini"): Reported("0.70 to 0.72", 0.70, 0.72),
}
