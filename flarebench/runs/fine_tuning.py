"""Checking the checkpoint that a run starts from, and keeping its regions out of the run's held-out splits."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import xxhash

from data_prep.plumbing.errors import InputError
from flarebench.data.splits import assign_roles, check_classes
from flarebench.models import checkpoint
from flarebench.models.card import ModelCard, name_deal
from flarebench.models.settings import Model
from flarebench.runs.spec import Spec


@dataclass
class Start:
    fingerprint: str
    synthetic: bool
    keep_roles: dict[str, str] | None


def check_start(path: Path, spec: Spec, samples: pd.DataFrame) -> Start:
    model, card, fingerprint = _read(path, path.stat().st_mtime_ns if path.exists() else 0)
    if model.linear or spec.model.linear:
        raise InputError("Linear models are fitted in closed form and can't be fine-tuned. Leave out init_from.")
    if (model.target or model.name) != (spec.model.target or spec.model.name):
        key = f"+model._target_={model.target}" if model.target else f"model.name={model.name}"
        raise InputError(f"{path} holds a {model.name}, not a {spec.model.name}. Add {key}.")

    deal = (spec.split, spec.fold, spec.split_seed, spec.protocol)
    roles, keep_roles = assign_roles(samples, *deal), None
    # Format 1 records neither its deal nor its test regions, which only `cv` needs.
    same_deal = card.deal == name_deal(*deal) if card.deal else spec.split != "cv"
    if same_deal and card.leak(samples.assign(role=roles), spec.protocol):
        keep_roles = card.roles  # the pack has changed, and with it the deal
        roles = assign_roles(samples, *deal, keep_roles)
    card.refuse_leak(samples.assign(role=roles), spec.protocol, path)
    check_classes(samples, roles, spec.scenario, spec.held_out)
    return Start(fingerprint, card.synthetic, keep_roles)


@cache
def _read(path: Path, modified: int) -> tuple[Model, ModelCard, str]:
    state = checkpoint.read(path)
    model = Model.from_config(state["hyper_parameters"]["model"])
    return model, checkpoint.finished_card(state, path), xxhash.xxh3_128_hexdigest(path.read_bytes())
