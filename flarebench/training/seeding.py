"""Random numbers that a resumed run draws again."""

import random

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer


def seed_generators(seed: int) -> None:
    """As `seed_everything`, but without changing the environment of the process."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


class SeedEachEpoch(Callback):
    """Checkpoints hold no random state, so each epoch starts from a seed of its own."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        seed_generators(int(np.random.SeedSequence([self.seed, trainer.current_epoch]).generate_state(1)[0]))
