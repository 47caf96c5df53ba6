"""From a model's settings to its network."""

import inspect
from typing import Any

from torch import nn

from data_prep.channels import NOAA, STEPS, image_channels
from data_prep.plumbing.errors import InputError
from flarebench.data.scenarios import JOINT
from flarebench.models import parts
from flarebench.models.settings import BLEND, CORE, PHYSICAL, STATS, Model, Recipe
from flarebench.networks.combined import Blend, Residual
from flarebench.networks.core import Core
from flarebench.networks.features import physical_measures, pixel_statistics
from flarebench.networks.network import Network
from flarebench.networks.neural import Neural
from flarebench.networks.preprocess import Preprocess
from flarebench.networks.ridge import Ridge

MEASURE_AND_PENALTY = {STATS: (pixel_statistics, 5.0), PHYSICAL: (physical_measures, 30.0)}


def build_network(
    model: Model, channels: tuple[str, ...], scenario: str, recipe: Recipe | None, darkening: str, download: bool
) -> Network:
    """Without `download`, nothing is fetched or read: the weights are about to come from a checkpoint."""
    corrected = darkening == "corrected"
    if model.linear:
        return Ridge(channels, *MEASURE_AND_PENALTY[model.name], corrected)
    assert recipe
    preprocess = Preprocess(image_channels(channels), recipe.image_size, recipe.crop)
    net = _net(model, preprocess.channels, preprocess.size, download)
    neural = Neural(net, preprocess, corrected, survives_missing_channels=recipe.frame_dropout > 0)
    ridge_scale = 1 if scenario == JOINT else 2  # a regression on −1 and 1 gives about half the logit
    if model.name == BLEND:
        return Blend(channels, neural, Ridge(channels, *MEASURE_AND_PENALTY[PHYSICAL], corrected), ridge_scale)
    if NOAA in channels:
        return Residual(channels, neural, Ridge((NOAA,), *MEASURE_AND_PENALTY[STATS], corrected), ridge_scale)
    return neural


def _net(model: Model, channels: tuple[str, ...], image_size: int, download: bool) -> nn.Module:
    arguments: dict[str, Any] = dict(model.arguments)
    if model.pretrained:
        arguments["pretrained"] = download
    if model.target:
        taken = inspect.signature(parts.resolve(model.target)).parameters
        if "name" in taken:
            raise InputError(f"{model.target} takes `name`, but model.name only names runs. Rename that argument.")
        if "pretrained" in taken:  # whatever its own default is
            arguments.setdefault("pretrained", False)
        return parts.factory({parts.TARGET: model.target} | arguments)(channels=len(channels), steps=STEPS)
    if model.name in (CORE, BLEND):
        magnetogram = channels.index("magnetogram") if "magnetogram" in channels else None
        return Core(len(channels), STEPS, magnetogram, **arguments)
    from flarebench.networks.cnn import Cnn  # timm takes a second to import

    if not download:
        for source_of_weights in ("checkpoint_path", "weights"):
            arguments.pop(source_of_weights, None)
    return Cnn(len(channels), STEPS, model.name, image_size, **arguments)
