"""A checkpoint's file: Lightning's, with the model card added, so that it alone is enough to forecast."""

import pickle
import zipfile
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from data_prep.plumbing.errors import InputError
from flarebench.models import parts
from flarebench.models.building import build_network
from flarebench.models.card import ModelCard
from flarebench.models.migrations import FORMAT_VERSION, KEY, migrate
from flarebench.models.settings import Model, Recipe
from flarebench.networks.network import Network
from flarebench.verification.calibration import Calibration

NETWORK = "network."


def read(path: Path) -> dict[str, Any]:
    """In today's format. Tensors and plain values only; nothing else is ever unpickled."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}. Give a run's best.ckpt.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch.load doesn't check its own checksums
                raise zipfile.BadZipFile
        state = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} holds Python objects, which flarebench never loads. Give a run's best.ckpt, "
            "or one from trainer.save_checkpoint(path, weights_only=True)."
        ) from None
    except (zipfile.BadZipFile, RuntimeError, EOFError, UnicodeDecodeError):
        raise InputError(f"{path} is damaged or is not a checkpoint. Copy a run's best.ckpt again.") from None
    if not (isinstance(state, dict) and "channels" in state.get("hyper_parameters", ())):
        raise InputError(f"{path} is not a finished flarebench model. Give a run's best.ckpt.")
    migrate(state)
    return state


def write_card(state: dict[str, Any], card: ModelCard | None) -> None:
    state[KEY] = {"format_version": FORMAT_VERSION} | (asdict(card) if card else {})


def read_card(state: dict[str, Any]) -> ModelCard | None:
    fields = {key: value for key, value in state[KEY].items() if key != "format_version"}
    if not fields:
        return None
    fields["calibrations"] = {name: Calibration(**values) for name, values in fields["calibrations"].items()}
    return ModelCard(**fields)


def finished_card(state: dict[str, Any], path: Path) -> ModelCard:
    card = read_card(state)
    if not (card and card.calibrations):
        raise InputError(f"{path} is not a finished flarebench model. Give a run's best.ckpt.")
    return card


def load(path: Path, trust: Collection[str] = ()) -> tuple[Network, ModelCard]:
    """The network, ready to score, and its card. It imports no code but that of the modules in `trust`."""
    state = read(path)
    try:
        card, settings = finished_card(state, path), parts.out_of_script(state["hyper_parameters"], trust)
        parts.check_trusted(settings["model"], trust)
        model, recipe = Model.from_config(settings["model"]), settings["recipe"] and Recipe(**settings["recipe"])
        with torch.random.fork_rng([]):
            channels, darkening = tuple(settings["channels"]), settings["darkening"]
            network = build_network(model, channels, settings["scenario"], recipe, darkening, download=False)
        weights = {key: value for key, value in state["state_dict"].items() if key.startswith(NETWORK)}
        network.load_state_dict({key.removeprefix(NETWORK): value for key, value in weights.items()})
    except (KeyError, TypeError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path} is incomplete, or its network's code has changed ({cause}). "
            "Use the code that trained it, or train again."
        ) from None
    return network.eval(), card
