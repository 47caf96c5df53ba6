"""Image networks by name, without their classifier, taking any number of planes."""

import difflib
from typing import Any

import timm
import torch
import torchvision
from torch import nn

from data_prep.plumbing.errors import InputError
from flarebench.models.settings import KNOWN_MODELS

GOOGLENET = "googlenet"


def check_name(name: str) -> None:
    # Also keeps out timm's hub and folder prefixes, with which a checkpoint could name something to fetch.
    if name != GOOGLENET and (":" in name or not timm.is_model(name)):
        close = difflib.get_close_matches(name, timm.list_models(), n=3)
        raise InputError(f"Unknown model '{name}'. Choose a timm network, or: {', '.join([*close, *KNOWN_MODELS])}.")


def build(name: str, planes: int, image_size: int, pretrained: bool = False) -> tuple[nn.Module, int]:
    """The network and the width of its output."""
    check_name(name)
    if name == GOOGLENET:
        return _googlenet(planes, pretrained), 1024
    config = timm.get_pretrained_cfg(name)
    sized: dict[str, Any] = {"img_size": image_size} if config and config.fixed_input_size else {}
    net: Any = timm.create_model(name, pretrained, in_chans=planes, num_classes=0, **sized)
    if pretrained:
        stems = net.pretrained_cfg["first_conv"]
        for stem in [stems] if isinstance(stems, str) else stems:
            # timm deals R, G, B, R, ... to the planes; time steps should start alike.
            weight = net.get_parameter(f"{stem}.weight").data
            weight.copy_(weight[:, :3].mean(dim=1, keepdim=True).expand_as(weight))
    return net, getattr(net, "head_hidden_size", net.num_features)


def spread_over_planes(weight: torch.Tensor, planes: int) -> torch.Tensor:
    """A first convolution for another number of planes, with the same response to a grey image."""
    return weight.sum(dim=1, keepdim=True).repeat(1, planes, 1, 1) / planes


def _googlenet(planes: int, pretrained: bool) -> nn.Module:
    # With weights, torchvision drops the auxiliary heads itself and refuses to be told to.
    start = {"weights": "DEFAULT"} if pretrained else {"aux_logits": False, "init_weights": True}
    net = torchvision.models.googlenet(transform_input=False, **start)
    stem = nn.Conv2d(planes, 64, kernel_size=7, stride=2, padding=3, bias=False)
    if pretrained:
        stem.weight.data = spread_over_planes(net.conv1.conv.weight.data, planes)
    else:
        nn.init.trunc_normal_(stem.weight, std=0.01)  # as torchvision does the other layers
    net.conv1.conv, net.fc = stem, nn.Identity()
    return net
