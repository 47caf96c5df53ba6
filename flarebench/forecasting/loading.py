"""A checkpoint, or a folder of runs, as networks and one card."""

from dataclasses import replace
from pathlib import Path

from data_prep.plumbing.errors import InputError
from flarebench.models import checkpoint
from flarebench.models.network import Network
from flarebench.runs.ensemble import FinishedRun, ensemble_calibrations
from flarebench.runs.folder import RunFolder, find_runs

MOST_LISTED = 40


def load_members(path: Path, group: str | None = None) -> tuple[list[Network], checkpoint.Card]:
    folders = _runs_of_one_group(path, group) if path.is_dir() else []
    networks, cards = zip(*(checkpoint.load(file) for file in [f.best for f in folders] or [path]), strict=True)
    if len(cards) == 1:
        return list(networks), cards[0]
    ranges = {name: [card.brightness[name] for card in cards] for name in cards[0].brightness}
    return list(networks), replace(
        cards[0],
        calibrations=ensemble_calibrations([FinishedRun.read(folder) for folder in folders]),
        brightness={name: [min(map(min, pairs)), max(map(max, pairs))] for name, pairs in ranges.items()},
        trained_on=sorted({region for card in cards for region in card.trained_on}),
    )


def _runs_of_one_group(root: Path, group: str | None) -> list[RunFolder]:
    groups: dict[str, dict[tuple[int, int], RunFolder]] = {}
    titles = {}
    for folder in find_runs(root):
        if folder.finished:
            result = folder.read_result()
            groups.setdefault(result["group"], {})[result["seed"], result["fold"]] = folder
            keys = ("scenario", "channel", "model", "recipe", "epochs", "split", "protocol")
            titles[result["group"]] = " ".join(f"{key}={result[key]}" for key in keys if result[key])
    if not groups:
        raise InputError(f"Found no finished run under {root}. Give a best.ckpt, or a folder of runs.")
    chosen = [name for name in groups if name.startswith(group or "")]
    if len(chosen) != 1:
        lines = [f"  --group {name}   {titles[name]} ({len(runs)} runs)" for name, runs in groups.items()]
        more = [f"  and {len(lines) - MOST_LISTED} more; give a subfolder"] * (len(lines) > MOST_LISTED)
        raise InputError("\n".join([f"Choose one of the models under {root}:", *lines[:MOST_LISTED], *more]))
    return [folder for _, folder in sorted(groups[chosen[0]].items())]
