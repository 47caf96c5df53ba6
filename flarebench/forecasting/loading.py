"""A checkpoint, or a folder of runs, as networks and one card."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from pathlib import Path

import torch

from data_prep.plumbing.errors import InputError, counted, some
from flarebench.models import checkpoint, parts
from flarebench.models.card import ModelCard
from flarebench.models.probing import refuse_changed_code
from flarebench.networks.network import Network
from flarebench.runs.damage import check_whole
from flarebench.runs.ensemble import FinishedRun, ensemble_calibrations, finished_groups
from flarebench.runs.folder import find_runs
from flarebench.runs.plans import PLANS, of_same_group, unfinished_runs
from flarebench.runs.settings_table import settings_table
from flarebench.runs.sources import code_fingerprints
from flarebench.runs.spec import Spec

MOST_LISTED = 40
NAMED_BY = ["scenario", "channel", "model.name"]


def load_members(
    path: Path, group: str | None, trust: Collection[str], device: torch.device
) -> tuple[list[Network], ModelCard]:
    runs = _runs_of_one_group(path, group) if path.is_dir() else []
    files = [run.folder.best for run in runs] or [path]
    networks, cards = zip(*(checkpoint.load(file, trust) for file in files), strict=True)
    for network, card, file in zip(networks, cards, files, strict=True):
        refuse_changed_code(network.to(device), card, file)
    if len(cards) == 1:
        return list(networks), cards[0]
    ranges = {name: [card.brightness[name] for card in cards] for name in cards[0].brightness}
    return list(networks), replace(
        reduce(ModelCard.after, cards),
        calibrations=ensemble_calibrations(runs),
        brightness={name: [min(map(min, pairs)), max(map(max, pairs))] for name, pairs in ranges.items()},
    )


def _runs_of_one_group(root: Path, group: str | None) -> list[FinishedRun]:
    groups = finished_groups(find_runs(root))
    if not groups:
        raise InputError(f"Found no finished run under {root}. Give a best.ckpt, or a folder of runs.")
    chosen = [runs for name, runs in groups.items() if name.startswith(group or "")]
    if len(chosen) != 1:
        lines = [f"  --group {name}   {title}" for name, title in _titles(groups).items()][:MOST_LISTED]
        if len(groups) > MOST_LISTED:
            lines.append(f"  and {len(groups) - MOST_LISTED} more; give a subfolder")
        raise InputError("\n".join([f"Choose one of the models under {root}:", *lines]))
    (runs,) = chosen
    if missing := of_same_group(runs[0].result, unfinished_runs(root)):
        raise InputError(
            f"The ensemble under {root} lacks {len(missing)} of its {len(runs) + len(missing)} runs: "
            f"{some([folder.path.name for folder in missing])}. Run its training command again to finish them, "
            f"or give one run's best.ckpt. To give them up, delete their folders, and {PLANS} in the sweep's out."
        )
    for run in runs:
        check_whole(run.folder, run.result)
    return runs


def _titles(groups: dict[str, list[FinishedRun]]) -> dict[str, str]:
    """Each group's scenario, channel and model, and whatever tells it from that model's other groups."""
    table = settings_table([runs[0].result for runs in groups.values()]).set_axis(list(groups)).fillna("")
    varies = table.groupby(NAMED_BY).transform("nunique") > 1
    titles = {}
    for name, runs in groups.items():
        keys = [*NAMED_BY, *varies.columns[varies.loc[name]]]
        words = [f"{key.removesuffix('.name')}={value}" for key, value in table.loc[name, keys].items() if value]
        titles[name] = f"{' '.join(words)} ({', '.join(_remarks(runs))})"
    return titles


def _remarks(runs: list[FinishedRun]) -> list[str]:
    result, remarks = runs[0].result, [counted(len(runs), "run")]
    if result["synthetic"]:
        remarks.append("synthetic")
    today = code_fingerprints(parts.targets(Spec.from_settings(result["settings"]).parts))
    if today.get("own_code") != result["fingerprints"].get("own_code"):
        remarks.append("not of the code that is here now")
    return remarks
