"""A spec bound to its data and its folder, checked before anything trains."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xxhash

from data_prep.pack import Pack
from data_prep.plumbing.errors import InputError, some
from flarebench.data.splits import assign_roles, check_classes
from flarebench.models.settings import KNOWN_MODELS, LINEAR
from flarebench.runs.folder import RunFolder
from flarebench.runs.spec import Spec
from flarebench.runs.tracking import Tracking


@dataclass
class Job:
    spec: Spec
    data: Path
    folder: RunFolder
    group: str
    fingerprints: dict[str, str]
    synthetic: bool
    init_from: Path | None = None
    compile: bool = False
    wandb: Tracking = field(default_factory=Tracking)

    @property
    def group_name(self) -> str:
        marks = ["synthetic"] * self.synthetic + ["test_selected"] * (self.spec.protocol == "test_selected")
        return " ".join([self.spec.scenario, self.spec.channel, self.spec.model.name, *(f"({m})" for m in marks)])

    @property
    def name(self) -> str:
        fold = f" fold{self.spec.fold}" if self.spec.fold or self.spec.split == "cv" else ""
        return f"{self.group_name} seed{self.spec.seed}{fold}"


class Planner:
    """Makes jobs, doing once the checks that many of a sweep's jobs share."""

    def __init__(self) -> None:
        self._packs: dict[Path, Pack] = {}
        self._roles: dict[tuple[object, ...], np.ndarray] = {}
        self._checked: dict[tuple[object, ...], tuple[dict[str, str], bool]] = {}

    def plan(
        self,
        spec: Spec,
        data: Path,
        out: Path,
        init_from: Path | None = None,
        compile: bool = False,
        wandb: Tracking | None = None,
    ) -> Job:
        if data not in self._packs:
            self._packs[data] = Pack(data)
        pack = self._packs[data]
        channels = {name: pack.channel(name) for name in spec.channels}
        key = (
            data,
            spec.split,
            spec.fold,
            spec.split_seed,
            spec.scenario,
            spec.protocol,
            spec.model.name,
            init_from,
        )
        if key not in self._checked:
            self._checked[key] = self._check(spec, pack, init_from)
        inherited, synthetic = self._checked[key]
        fingerprints = {"table": pack.fingerprint} | {n: c.fingerprint for n, c in channels.items()} | inherited
        run, group = spec.hashes(fingerprints)
        model = re.sub(r"[^\w.-]", "_", spec.model.name)
        folder = RunFolder(out / spec.scenario / spec.channel / model / f"seed{spec.seed}-{run}")
        synthetic |= any(channel.synthetic for channel in channels.values())
        return Job(spec, data, folder, group, fingerprints, synthetic, init_from, compile, wandb or Tracking())

    def _check(self, spec: Spec, pack: Pack, init_from: Path | None) -> tuple[dict[str, str], bool]:
        """Returns what a run inherits from `init_from`: a fingerprint, and being synthetic."""
        key = (pack.path, spec.split, spec.fold, spec.split_seed)
        if key not in self._roles:
            self._roles[key] = assign_roles(pack.samples, spec.split, spec.fold, spec.split_seed)
        roles = self._roles[key]
        check_classes(pack.samples, roles, spec.scenario)
        # Only these rarer cases pay for importing torch.
        if spec.model.name not in KNOWN_MODELS:
            from flarebench.models.backbones import check_name

            check_name(spec.model.name)
        if init_from is None:
            return {}, False
        validation, test = (set(pack.samples.region[roles == role]) for role in ("validation", "test"))
        synthetic = _check_start(init_from, spec, validation, test)
        return {"init_from": xxhash.xxh3_128_hexdigest(init_from.read_bytes())}, synthetic


def _check_start(path: Path, spec: Spec, validation: set[str], test: set[str]) -> bool:
    from flarebench.models import checkpoint

    state = checkpoint.read(path)
    card, name = checkpoint.read_card(state, path), state["hyper_parameters"]["model"]["name"]
    if name in LINEAR or spec.model.name in LINEAR:
        raise InputError("Linear models are fitted in closed form and can't be fine-tuned. Leave out init_from.")
    if name != spec.model.name:
        raise InputError(f"{path} holds a {name}, not a {spec.model.name}. Add model.name={name}.")
    advice = "Use the split and fold that it was trained with, or another checkpoint."
    if leaked := sorted(set(card.trained_on) & (validation | test)):
        raise InputError(
            f"{path}, or a checkpoint that it started from, trained on this run's validation or test regions "
            f"({some(leaked)}), which would leak. {advice}"
        )
    if spec.protocol == "strict" and (leaked := sorted(set(card.selected_on) & test)):
        raise InputError(f"{path} was selected on this run's test regions ({some(leaked)}), which would leak. {advice}")
    return card.synthetic
