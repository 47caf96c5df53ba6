"""A forecaster's worst misses and false alarms."""

from dataclasses import dataclass

import numpy as np

from flarebench.reporting.entries import Entry

MOST = 4  # of each kind
MISS, FALSE_ALARM = "miss", "false alarm"


@dataclass(frozen=True)
class Mistake:
    kind: str
    id: str
    region: str
    peak_flux: float
    probability: float


def worst_mistakes(entry: Entry) -> list[Mistake]:
    """The most confident of each kind, one to a region. A mistake is one that most repeats made."""
    samples = entry.samples.assign(probability=np.mean(entry.probabilities, axis=0))
    alarm, event = np.mean([repeat.forecast for repeat in entry.repeats], axis=0) > 0.5, entry.labels == 1
    ranked = {
        MISS: samples[event & ~alarm].sort_values("probability", kind="stable"),
        FALSE_ALARM: samples[~event & alarm].sort_values("probability", ascending=False, kind="stable"),
    }
    return [
        Mistake(kind, **row)
        for kind, rows in ranked.items()
        for row in rows.drop_duplicates("region").head(MOST).to_dict("records")
    ]
