"""`best.ckpt`: a Lightning checkpoint that is enough to forecast, and that opens without Lightning."""

import pickle
import zipfile
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from data_prep.channels import SIZE
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.files import atomic
from flarebench.data.decisions import Calibrations
from flarebench.models.network import Network
from flarebench.models.settings import Model
from flarebench.verification.calibration import Calibration

FORMAT_VERSION = 1
KEY = "flarebench"


@dataclass
class Card:
    """What a user of the weights has to know."""

    scenario: str
    protocol: str
    synthetic: bool
    precision: str
    calibrations: Calibrations
    brightness: dict[str, list[float]]  # per channel, the lowest and highest mean of a training frame
    trained_on: list[str]  # regions, with those of the checkpoints that this one started from
    selected_on: list[str]  # likewise, where the epoch was chosen


def build_network(hyper_parameters: dict[str, Any], download: bool = False) -> Network:
    recipe = hyper_parameters["recipe"]
    model, channels = Model(**hyper_parameters["model"]), tuple(hyper_parameters["channels"])
    return Network(model, channels, recipe["image_size"] if recipe else SIZE, download)


def write(state: dict[str, Any], path: Path, sync: bool = True) -> None:
    with atomic(path, sync) as partial, partial.open("wb") as file:
        torch.save(state, file)


def save(path: Path, network: Network, hyper_parameters: dict[str, Any], card: Card, epoch: int) -> None:
    state = {
        "pytorch-lightning_version": version("pytorch-lightning"),
        "epoch": epoch,
        "hyper_parameters": hyper_parameters,
        "state_dict": {key: value.cpu() for key, value in network.state_dict(prefix="network.").items()},
        KEY: {"format_version": FORMAT_VERSION} | asdict(card),
    }
    write(state, path)


def read(path: Path) -> Any:
    """Tensors and plain values only; nothing else is ever unpickled."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}. Give a run's best.ckpt.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch.load doesn't check its own checksums
                raise zipfile.BadZipFile
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} holds Python objects, so flarebench did not write it. Give a run's best.ckpt."
        ) from None
    except (zipfile.BadZipFile, RuntimeError, EOFError, UnicodeDecodeError):
        raise InputError(f"{path} is damaged or is not a checkpoint. Copy a run's best.ckpt again.") from None


def read_card(state: Any, name: object) -> Card:
    if not (isinstance(state, dict) and isinstance(state.get(KEY), dict)):
        raise InputError(f"{name} is not a finished flarebench model. Give a run's best.ckpt.")
    fields = dict(state[KEY])
    if (found := fields.pop("format_version")) > FORMAT_VERSION:
        raise InputError(f"{name} has checkpoint format {found}, newer than this release reads. Upgrade flarebench.")
    fields["calibrations"] = {key: Calibration(**values) for key, values in fields["calibrations"].items()}
    return Card(**fields)


def load(path: Path) -> tuple[Network, Card]:
    state = read(path)
    try:
        card = read_card(state, path)
        with torch.random.fork_rng([]):
            network = build_network(state["hyper_parameters"])
        network.load_state_dict({key.removeprefix("network."): value for key, value in state["state_dict"].items()})
    except (KeyError, TypeError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path} is incomplete or from another release ({cause}). Upgrade flarebench, or retrain."
        ) from None
    return network.eval(), card
