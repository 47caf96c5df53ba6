"""A network without arithmetic, and a LightningModule without anything."""

import torch
from pytorch_lightning import LightningModule
from torch import nn


class Stub(nn.Module):
    def __init__(self, channels, steps):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(()))

    def forward(self, frames, usable):
        return frames[:, 0, 0, 0, 0] * self.weight


class Idle(LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(()))

    def training_step(self, batch, index):
        return batch * self.weight

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), fused=True)
