"""The settings that a sweep varies."""

from collections.abc import Collection, Sequence

import pandas as pd

from flarebench.runs.job import Job
from flarebench.runs.spec import setting_mark

IN_EVERY_NAME = ("scenario", "channel", "model.name", "seed", "fold", "protocol")


def swept_settings(jobs: Sequence[Job], searched: Collection[str] = ()) -> list[str]:
    """For each job, such as `lr=0.001`: what tells it from the same model's other jobs, and is not yet in its name."""
    table = pd.DataFrame([job.spec.flat() for job in jobs])
    model = table["model.name"]
    recipe = table.get("recipe.name", pd.Series("", table.index)).fillna("")
    marks: list[list[str]] = [[] for _ in jobs]
    for key in table.columns.difference(IN_EVERY_NAME, sort=False):
        peers = [model] if key == "recipe.name" else [model, recipe]  # a recipe's name stands for its values
        varies = table[key].groupby(peers).transform("nunique") > 1
        for row, value in table[key][varies | (key in searched)].dropna().items():
            marks[row].append(setting_mark(key, value))
    return [" ".join(own) for own in marks]
