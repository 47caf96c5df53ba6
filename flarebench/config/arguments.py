"""The command line as people type it, turned into what Hydra's grammar needs."""

import re
import shutil

from data_prep.plumbing.errors import InputError, choose, require_extra
from data_prep.plumbing.files import user_path
from flarebench.config.schema import KEYS

OVERRIDE = re.compile(r"([+~]*)(\w[\w./@]*)=(.*)", re.DOTALL)
PATH_KEYS = ("data", "out", "init_from")
SWEEP_FLAGS = ("-m", "--multirun")
OTHER_COMMANDS = ("-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info", "-sc", "--shell-completion")


def for_hydra(arguments: list[str]) -> list[str]:
    """Every training command becomes a sweep, if of one run, so that there is one path to trust."""
    flags, overrides = [], []
    for argument in arguments:
        match = OVERRIDE.fullmatch(argument)
        if argument.startswith("~") and argument[1:].partition("=")[0] in KEYS:
            raise InputError(f"'{argument}' would remove a key. Give it a value instead.")
        if match and "-sc" not in arguments:
            overrides.append(argument if match[2].startswith("hydra") else _override(match[2], match[3]))
        elif argument not in SWEEP_FLAGS:
            flags.append(argument)
    if "hydra/launcher=slurm" in overrides:
        require_extra("slurm", "submitit", "hydra_plugins.hydra_submitit_launcher")
        if not shutil.which("sbatch") and "dry_run=true" not in overrides:
            raise InputError("hydra/launcher=slurm needs sbatch. Run this on the cluster's login node.")
    sweeps = not any(flag.partition("=")[0] in OTHER_COMMANDS for flag in flags)
    for before, flag in zip(["", *flags], flags, strict=False):
        if sweeps and not flag.startswith("-") and not before.startswith("-"):
            raise InputError(f"'{flag}' is not key=value. Separate a key's values by commas alone: channel=94,211.")
    return overrides + flags + ["--multirun"] * sweeps


def _override(key: str, value: str) -> str:
    """Without its + or ++: all valid keys exist, and Hydra would add a mistyped one or sweep it twice."""
    key = choose("key", key, KEYS)
    if not value or "" in value.split(","):
        raise InputError(f"'{key}={value}' lacks a value. Separate values by commas alone: channel=94,211.")
    if key in PATH_KEYS and value != "null" and value[0] not in "'\"":
        # A comma starts a sweep, unless it belongs to the path.
        paths = [value] if key == "out" or user_path(value).exists() else value.split(",")
        value = ",".join(_quoted(str(user_path(path)) if path[0] == "~" else path) for path in paths)
    return f"{key}={value}"


def _quoted(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), text) + "'"
