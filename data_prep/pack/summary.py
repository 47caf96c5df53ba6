"""What packing tells the user at its end."""

from pathlib import Path

import numpy as np
import pandas as pd

from data_prep.noaa import HISTORY, SUMMARY
from data_prep.pack.writing import Packed, PackedNoaa
from data_prep.plumbing import terminal
from data_prep.plumbing.errors import some
from data_prep.samples import class_counts
from data_prep.sources.dataset import Source

MOST_NAMED = 200


def summarise(source: Source, results: list[Packed], noaa: PackedNoaa | None, out: Path) -> str:
    lines = [class_counts(source.samples).rename_axis(None).to_string(), ""]
    if results:
        lines += _about_images(source, results)
    if noaa:
        lines += _about_noaa(source, noaa)
    inputs: list[Packed | PackedNoaa] = [*results, noaa] if noaa else [*results]
    if any(each.synthetic for each in inputs):
        lines.append("SYNTHETIC data: it shows that the code works, not that a model has skill.")
    verb = "Packed" if any(each.written for each in inputs) else "Already packed:"
    return f"{terminal.wrapped(lines)}\n{verb} {len(source.samples)} samples in {out}"


def _about_noaa(source: Source, noaa: PackedNoaa) -> list[str]:
    lines = [f"NOAA's reports: {'written' if noaa.written else 'unchanged'}", *noaa.notes[:MOST_NAMED]]
    for what, features in {"flare history": HISTORY, "region summary": SUMMARY}.items():
        unknown = source.samples.id[noaa.described[list(features)].isna().any(axis=1)].tolist()
        if unknown:
            lines.append(f"{len(unknown)} samples lack some or all of their {what}: {some(unknown, 2)}")
    return lines


def _about_images(source: Source, results: list[Packed]) -> list[str]:
    frames = pd.DataFrame(
        {
            result.channel: {
                "present": result.masks["present"].sum(),
                "missing": (~result.masks["present"]).sum() - len(result.unreadable),
                "unreadable": len(result.unreadable),
                "flagged": result.masks["flagged"].sum(),
                "blank": result.masks["blank"].sum(),
                "file": "written" if result.written else "unchanged",
            }
            for result in results
        }
    ).T.rename_axis(columns="frames")
    lines = [frames.to_string(), ""]
    unreadable = [problem for result in results for problem in result.unreadable]
    lines += [f"Unreadable, treated as missing: {problem}" for problem in unreadable[:MOST_NAMED]]
    if len(unreadable) > MOST_NAMED:
        lines.append(f"{len(unreadable) - MOST_NAMED} more files are unreadable.")
    lines += left_out(source)
    bare = source.samples.id[~np.any([result.masks["present"] for result in results], axis=(0, 2))].tolist()
    if bare:
        lines.append(f"{len(bare)} samples have no image in these channels: {some(bare, 2)}")
    return lines


def left_out(source: Source) -> list[str]:
    return [f"Left out {len(paths)} {kind}: {some(paths, 2)}" for kind, paths in source.left_out.items() if paths]
