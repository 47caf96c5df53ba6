"""The losses that apply unless the config names another. A loss is called as `loss(scores, target)`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from flarebench.data.scenarios import JOINT


class BalancedCrossEntropy(nn.Module):
    """The study's loss: positives weigh as much in all as negatives."""

    pos_weight: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("pos_weight", torch.ones(()), persistent=False)

    def prepare(self, target: Tensor) -> None:
        """Any loss with this method is shown the targets of all training samples first."""
        self.pos_weight.copy_((1 - target).sum() / target.sum())

    def forward(self, scores: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(scores, target, pos_weight=self.pos_weight.float())


def default_loss(scenario: str) -> nn.Module:
    return nn.SmoothL1Loss(beta=0.5) if scenario == JOINT else BalancedCrossEntropy()
