"""The command line and an experiment's preset to the overrides of each job."""

import itertools
import math
from collections.abc import Iterator, Sequence

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Transformer

from data_prep.channels import CHANNELS
from data_prep.plumbing.errors import InputError
from flarebench.config.composer import Composer
from flarebench.config.schema import hydra_key
from flarebench.data.scenarios import TRAINABLE
from flarebench.data.splits import FOLDS, PROTOCOLS

MAX_JOBS = 100_000
GLOBS = {
    "channel": CHANNELS,
    "scenario": TRAINABLE,
    "protocol": PROTOCOLS,
    "split": ("official", "cv", "chronological"),
}
NOT_AXES = ("gpus", "jobs_per_device", "dry_run", "compile", "wandb.mode")


class Grid:
    def __init__(self, loader: ConfigLoader, composer: Composer) -> None:
        self._composer = composer
        self._parser = OverridesParser.create(config_loader=loader)

    def expand(self, arguments: list[str]) -> Iterator[list[str]]:
        """The command line narrows or replaces a preset's axes."""
        typed = self._axes(arguments)
        experiments = typed.pop("experiment", None)
        for chosen in [[f"experiment={name}"] for name in experiments] if experiments else [[]]:
            axes = self._preset_axes(chosen) | typed
            if math.prod(map(len, axes.values())) > MAX_JOBS:
                raise InputError(f"This sweep has over {MAX_JOBS:,} runs. Narrow it.")
            for values in itertools.product(*axes.values()):
                overrides = chosen + [f"{key}={value}" for key, value in zip(axes, values, strict=True)]
                if "fold" not in axes and self._composer.values(overrides)["split"].lower() == "all":
                    # Only all folds together train on every sample.
                    yield from ([*overrides, f"fold={fold}"] for fold in range(FOLDS))
                else:
                    yield overrides

    def _preset_axes(self, chosen: list[str]) -> dict[str, list[str]]:
        params = self._composer.compose(chosen).hydra.sweeper.params or {}
        return self._axes([f"{key}={value}" for key, value in params.items()])

    def _axes(self, arguments: Sequence[str]) -> dict[str, list[str]]:
        axes = {}
        for override in self._parser.parse_overrides(list(arguments)):
            values = self._values(override)
            if not values:
                raise InputError(f"'{override.input_line}' matches nothing, so nothing would run. List its values.")
            key = hydra_key(override.key_or_group, values[0])
            if key in NOT_AXES and len(values) > 1:
                raise InputError(f"{key} takes one value for the whole sweep. For several GPUs, write gpus=[0,1].")
            axes[key] = values
        return axes

    @staticmethod
    def _values(override: Override) -> list[str]:
        if not override.is_sweep_override():
            return [override.get_value_element_as_str()]
        if not override.is_discrete_sweep():
            raise InputError(
                f"'{override.input_line}' is not a list of values. Write them as a,b,c or range(0,5), "
                "or search it with hydra/sweeper=optuna."
            )
        glob = override.value()
        if isinstance(glob, Glob) and override.key_or_group in GLOBS:
            return glob.filter(list(GLOBS[override.key_or_group]))
        return [str(v) for v in itertools.islice(override.sweep_iterator(Transformer.str), MAX_JOBS + 1)]
