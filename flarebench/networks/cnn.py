"""An image network of timm's, or GoogLeNet, with every channel and time step as an input plane."""

import difflib
from typing import Any

import timm
import torch
import torchvision
from torch import Tensor, nn

from data_prep.plumbing.errors import InputError
from flarebench.networks.neural import spread_over_planes

GOOGLENET = "googlenet"


class Cnn(nn.Module):
    """`arguments` go to `timm.create_model`, or to torchvision's GoogLeNet."""

    def __init__(
        self, channels: int, steps: int, name: str, image_size: int, pretrained: bool = False, **arguments: Any
    ) -> None:
        super().__init__()
        if name == GOOGLENET:
            self.backbone, width = _googlenet(channels * steps, pretrained, arguments), 1024
        else:
            self.backbone, width = _timm_network(name, channels * steps, image_size, pretrained, arguments)
        self.head = nn.Linear(width, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, frames: Tensor, usable: Tensor) -> Tensor:
        device = frames.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else frames.dtype
        features = self.backbone(frames.flatten(1, 2).to(dtype, memory_format=torch.channels_last))
        with torch.autocast(device, enabled=False):  # 16-bit scores would tie
            return self.head(features.to(self.head.weight.dtype)).squeeze(1)


def _timm_network(
    name: str, planes: int, image_size: int, pretrained: bool, arguments: dict[str, Any]
) -> tuple[nn.Module, int]:
    """The network without its classifier, and the width of its output."""
    # Also keeps out timm's hub and folder prefixes, with which a checkpoint could name something to fetch.
    if ":" in name or not timm.is_model(name):
        close = difflib.get_close_matches(name, [*timm.list_models(), GOOGLENET], n=3)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise InputError(f"Unknown model '{name}'.{hint} Choose one that --help lists, or a timm network.")
    config = timm.get_pretrained_cfg(name)
    sized: dict[str, Any] = {"img_size": image_size} if config and config.fixed_input_size else {}
    net: Any = timm.create_model(name, pretrained, in_chans=planes, num_classes=0, **sized | arguments)
    if pretrained:
        stems = net.pretrained_cfg["first_conv"]
        for stem in [stems] if isinstance(stems, str) else stems:
            # timm deals R, G, B, R, ... to the planes; time steps should start alike.
            weight = net.get_parameter(f"{stem}.weight").data
            weight.copy_(weight[:, :3].mean(dim=1, keepdim=True).expand_as(weight))
    return net, getattr(net, "head_hidden_size", net.num_features)


def _googlenet(planes: int, pretrained: bool, arguments: dict[str, Any]) -> nn.Module:
    # With weights, torchvision drops the auxiliary heads itself and refuses to be told to.
    start = {"weights": "DEFAULT"} if pretrained else {"aux_logits": False, "init_weights": True}
    net = torchvision.models.googlenet(transform_input=False, **start | arguments)
    stem = nn.Conv2d(planes, 64, kernel_size=7, stride=2, padding=3, bias=False)
    if pretrained:
        stem.weight.data = spread_over_planes(net.conv1.conv.weight.data, planes)
    else:
        nn.init.trunc_normal_(stem.weight, std=0.01)  # as torchvision does the other layers
    net.conv1.conv, net.fc = stem, nn.Identity()
    return net
