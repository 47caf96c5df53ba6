"""How a run appears in W&B's table of runs."""

from typing import Any

import pandas as pd

from flarebench.runs.result import Identity, Result, judged

MOST_TAG_CHARACTERS = 64  # W&B refuses longer ones


def config(identity: Identity) -> dict[str, Any]:
    """The main settings, and under `settings` all the others."""
    main = {key: value for key, value in identity.items() if key != "settings"}
    settings = pd.json_normalize(identity["settings"]).iloc[0].to_dict()
    repeated = {*main, "model.name", "recipe.name"}
    return main | {f"settings.{key}": value for key, value in settings.items() if key not in repeated}


def tags(identity: Identity) -> list[str]:
    found = [identity["scenario"], identity["channel"], identity["model"], identity["split"], identity["protocol"]]
    if identity["synthetic"]:
        found.append("synthetic")
    return [tag[:MOST_TAG_CHARACTERS] for tag in found]


def summary(result: Result) -> dict[str, float]:
    """Every run has keys such as `validation/gini`. A joint run's are means, and it has each scenario's besides."""
    found: dict[str, float] = {"best_epoch": result["best_epoch"]}
    for split in ("validation", "test"):
        for scenario, scores in result[split].items():
            prefix = split if len(result[split]) == 1 else f"{split}/{scenario}"
            found |= {f"{prefix}/{name}": value for name, value in scores.items()}
            found |= {f"{split}/{name}": judged(result, split, name) for name in ("gini", "tss")}
    return found
