"""From a model's settings to its network."""

from typing import Any

from torch import nn

from data_prep.channels import STEPS
from flarebench.models import parts
from flarebench.models.settings import PHYSICAL, STATS, Model, Recipe
from flarebench.networks.cnn import Cnn
from flarebench.networks.features import physical_measures, pixel_statistics
from flarebench.networks.network import Network
from flarebench.networks.neural import Neural
from flarebench.networks.ridge import Ridge

MEASURE_AND_PENALTY = {STATS: (pixel_statistics, 5.0), PHYSICAL: (physical_measures, 30.0)}


def build_network(model: Model, channels: tuple[str, ...], recipe: Recipe | None, download: bool) -> Network:
    """Without `download`, nothing is fetched or read: the weights are about to come from a checkpoint."""
    if model.linear:
        return Ridge(channels, *MEASURE_AND_PENALTY[model.name])
    assert recipe
    net = _net(model, len(channels), recipe.image_size, download)
    return Neural(channels, net, recipe.image_size, survives_missing_channels=recipe.frame_dropout > 0)


def _net(model: Model, channels: int, image_size: int, download: bool) -> nn.Module:
    arguments: dict[str, Any] = dict(model.arguments)
    if model.pretrained:
        arguments["pretrained"] = download
    if model.target:
        return parts.factory({parts.TARGET: model.target} | arguments)(channels=channels, steps=STEPS)
    if not download:
        for source_of_weights in ("checkpoint_path", "weights"):
            arguments.pop(source_of_weights, None)
    return Cnn(channels, STEPS, model.name, image_size, **arguments)
