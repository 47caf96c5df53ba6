"""Finished runs' settings side by side, to tell their groups apart."""

from collections.abc import Sequence

import pandas as pd

from flarebench.runs.result import Result
from flarebench.runs.spec import Spec


def settings_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row of `Spec.flat` for each, without seed and fold, and with short fingerprints of its start and its code."""
    table = pd.DataFrame([Spec.from_settings(result["settings"]).flat() for result in results])
    for key in ("init_from", "own_code", "edited_code"):
        table[key] = [result["fingerprints"].get(key, "")[:6] for result in results]
    return table.drop(columns=["seed", "fold"])
