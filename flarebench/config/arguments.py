"""The command line as people type it, turned into what Hydra's grammar needs."""

import argparse
import re

from data_prep.plumbing.errors import InputError, require_extra
from data_prep.plumbing.files import user_path
from flarebench.config.schema import KEYS, hydra_key

OVERRIDE = re.compile(r"([+~]*)(\w[\w./@]*)=(.*)", re.DOTALL)
PATH_KEYS = ("data", "out", "init_from")
SWEEP_FLAGS = ("-m", "--multirun")
OTHER_COMMANDS = ("-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info", "-sc", "--shell-completion")
# Hydra's names for the plugins that we have our own versions of.
OUR_PLUGINS = {
    "hydra/launcher=basic": "hydra/launcher=inline",
    "hydra/launcher=submitit_slurm": "hydra/launcher=slurm",
    "hydra/sweeper=basic": "hydra/sweeper=grid",
    "hydra/sweeper=optuna": "hydra/sweeper=search",
}


def for_hydra(arguments: list[str]) -> list[str]:
    """Every training command becomes a sweep, if of one run, so that there is one path to trust."""
    overrides, arguments = _config_dir(arguments)
    flags = []
    for argument in arguments:
        match = OVERRIDE.fullmatch(argument)
        if argument.startswith("~") and argument[1:].partition("=")[0].partition(".")[0] in KEYS:
            raise InputError(f"'{argument}' would remove a key. Give it a value instead, such as null.")
        if argument.lower() in ("model=null", "recipe=null", "experiment=null"):
            raise InputError(f"'{argument}' names no preset. Leave it out, or see --help for the presets.")
        if not match or "-sc" in arguments:
            flags += [] if argument in SWEEP_FLAGS else [argument]
        elif match[2].startswith("hydra"):
            overrides.append(OUR_PLUGINS.get(argument, argument))
        else:
            overrides.append(_override(match[2], match[3]))
    if "hydra/launcher=slurm" in overrides:
        require_extra("slurm", "submitit", "hydra_plugins.hydra_submitit_launcher")
    if "hydra/sweeper=search" in overrides:
        require_extra("optuna", "hydra_plugins.hydra_optuna_sweeper")
    if any(flag.partition("=")[0] in OTHER_COMMANDS for flag in flags):
        return overrides + flags
    for before, flag in zip(["", *flags], flags, strict=False):
        if not flag.startswith("-") and not before.startswith("-"):
            raise InputError(f"'{flag}' is not key=value. Separate a key's values by commas alone: channel=94,211.")
    return [*overrides, *flags, "--multirun"]


def _config_dir(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The override that has `presets` read the folder of `--config-dir`, and the other arguments."""
    parser = argparse.ArgumentParser(prog="python -m flarebench.train", add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", dest="folder", type=user_path)
    if not any(argument.partition("=")[0] in ("--config-dir", "-cd") for argument in arguments):
        return [], arguments
    found, others = parser.parse_known_args(arguments)
    if not found.folder.is_dir():
        raise InputError(f"--config-dir {found.folder} is not a folder. Give the one that holds model/ or experiment/.")
    return [f"hydra.searchpath=[{_quoted(f'presets://{found.folder.absolute()}')}]"], others


def _override(key: str, value: str) -> str:
    key = hydra_key(key, value)
    if not value or "" in value.split(","):
        raise InputError(f"'{key}={value}' lacks a value. Separate values by commas alone: channel=94,211.")
    if key in PATH_KEYS and value != "null" and value[0] not in "'\"":
        # A comma starts a sweep, unless it belongs to the path.
        paths = [value] if key == "out" or user_path(value).exists() else value.split(",")
        value = ",".join(_quoted(str(user_path(path)) if path[0] == "~" else path) for path in paths)
    return f"{key}={value}"


def _quoted(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), text) + "'"
