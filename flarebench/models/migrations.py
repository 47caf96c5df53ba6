"""Checkpoints of earlier formats, brought to today's as they are read."""

from typing import Any

import numpy as np

from data_prep.plumbing.errors import InputError

FORMAT_VERSION = 2
KEY = "flarebench"  # where a checkpoint holds its format version and its model card
FORMAT_1_PREFIXES = {
    "network.cnn.planes.": "network.preprocess.",
    "network.cnn.": "network.net.",
    "network.ridge.": "network.",
}


def migrate(state: dict[str, Any]) -> None:
    found = state.get(KEY, {}).get("format_version", 1)
    if found > FORMAT_VERSION:
        raise InputError(f"This checkpoint has format {found}, newer than this release reads. Upgrade flarebench.")
    if found == 1:
        _from_format_1(state)


def _from_format_1(state: dict[str, Any]) -> None:
    state["state_dict"] = _format_1_weights(state.get("state_dict", {}))
    state["hyper_parameters"].pop("seed", None)
    state["hyper_parameters"]["darkening"] = "raw"
    if record := state.get("callbacks", {}).pop("Record", None):  # in a last.ckpt, which has no card
        state["callbacks"]["History"] = {"rows": record["history"]}
        scores = [row["val_tss"] for row in record["history"]]
        best = {"tss": float(np.float32(max(scores))), "epoch": scores.index(max(scores))}  # as Lightning logs it
        state["callbacks"]["KeepBest"] = best | {"weights": _format_1_weights(record["best"])}
    if card := state.setdefault(KEY, {}):
        validated = card["selected_on"] if card["protocol"] == "strict" else []
        roles = dict.fromkeys(validated, "validation") | dict.fromkeys(card["trained_on"], "train")
        card |= {"roles": roles, "deal": None, "checksum": None}
    state[KEY]["format_version"] = FORMAT_VERSION


def _format_1_weights(weights: dict[str, Any]) -> dict[str, Any]:
    renamed = {}
    for key, value in weights.items():
        old = next(prefix for prefix in (*FORMAT_1_PREFIXES, "") if key.startswith(prefix))
        per_channel = key in ("network.ridge.mean", "network.ridge.std")
        renamed[FORMAT_1_PREFIXES.get(old, "") + key.removeprefix(old)] = value.flatten() if per_channel else value
    return renamed
