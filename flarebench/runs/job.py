"""A spec bound to its data and its folder, checked before anything trains."""

import re
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.pack import Pack
from data_prep.plumbing.errors import check_range
from flarebench.data.fingerprints import is_synthetic, pack_fingerprints
from flarebench.data.splits import assign_roles, check_classes
from flarebench.models import parts
from flarebench.runs.folder import RunFolder
from flarebench.runs.result import Identity
from flarebench.runs.sources import code_fingerprints
from flarebench.runs.spec import Spec
from flarebench.training.tracking import Tracking

SAVE_EVERY = 60.0  # seconds between a run's resume states


@dataclass
class Job:
    spec: Spec
    data: Path
    out: Path
    fingerprints: dict[str, str]
    synthetic: bool
    init_from: Path | None = None
    keep_roles: dict[str, str] | None = None  # of the regions that `init_from` has seen
    compile: bool = False
    save_every: float = SAVE_EVERY
    wandb: Tracking = field(default_factory=Tracking)
    logger: parts.Part = field(default_factory=dict)
    swept: str = ""  # the settings that tell it from the sweep's other jobs

    def __post_init__(self) -> None:
        check_range("save_every", self.save_every, 0)
        spec = self.spec
        run, self.group = spec.hashes(self.fingerprints)
        model = re.sub(r"[^\w.-]|^\.", "_", spec.model.name)
        self.folder = RunFolder(self.out / spec.scenario / spec.channel / model / f"seed{spec.seed}-{run}")

    @property
    def group_name(self) -> str:
        words = [self.spec.scenario, self.spec.channel, self.spec.model.name, *self.swept.split()]
        if self.synthetic:
            words.append("(synthetic)")
        if self.spec.protocol == "test_selected":
            words.append("(test_selected)")
        return " ".join(words)

    @property
    def name(self) -> str:
        fold = f" fold{self.spec.fold}" if self.spec.fold or self.spec.split in ("cv", "all") else ""
        return f"{self.group_name} seed{self.spec.seed}{fold}"

    @property
    def wandb_unreachable(self) -> Path:
        return self.out / ".wandb-unreachable"

    def identity(self) -> Identity:
        spec = self.spec
        return Identity(
            group=self.group,
            channel=spec.channel,
            scenario=spec.scenario,
            model=spec.model.name,
            recipe=spec.recipe.name if spec.recipe else None,
            epochs=spec.epochs,
            seed=spec.seed,
            protocol=spec.protocol,
            split=spec.split,
            fold=spec.fold,
            split_seed=spec.split_seed,
            precision=spec.precision,
            synthetic=self.synthetic,
            settings=asdict(spec),
        )


class Planner:
    """Makes jobs, doing once the work that many of a sweep's jobs share."""

    def __init__(self) -> None:
        self._pack = cache(Pack)
        self._roles = cache(self._deal)
        self._check_classes = cache(self._check)

    def plan(self, spec: Spec, data: Path, out: Path, init_from: Path | None = None, **options: Any) -> Job:
        """`options` are the fields of `Job` that don't change a result, such as `wandb`."""
        pack = self._pack(data)
        fingerprints = pack_fingerprints(pack, spec.channels) | code_fingerprints(parts.targets(spec.parts))
        synthetic, keep_roles = is_synthetic(pack, spec.channels), None
        deal = (spec.split, spec.fold, spec.split_seed, spec.protocol)
        if init_from is None:
            self._check_classes(data, deal, spec.scenario, spec.held_out)
        else:
            from flarebench.runs.fine_tuning import check_start  # only this rarer case pays for importing torch

            start = check_start(init_from, spec, pack.samples)
            fingerprints["init_from"], keep_roles = start.fingerprint, start.keep_roles
            synthetic |= start.synthetic
        return Job(spec, data, out, fingerprints, synthetic, init_from, keep_roles, **options)

    def _deal(self, data: Path, deal: tuple[str, int, int, str]) -> np.ndarray:
        return assign_roles(self._pack(data).samples, *deal)

    def _check(self, data: Path, deal: tuple[str, int, int, str], scenario: str, held_out: tuple[str, ...]) -> None:
        check_classes(self._pack(data).samples, self._roles(data, deal), scenario, held_out)
