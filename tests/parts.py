"""Parts as users would write them."""

import os
from fractions import Fraction

import numpy as np
import torch
from pytorch_lightning import Callback


class LogsItsOwn(Callback):
    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        module.log("batch_brightness", batch.images.float().mean(), on_step=True, on_epoch=True, batch_size=1)

    def on_train_epoch_end(self, trainer, module):
        module.log("twice_the_epoch", 2.0 * trainer.current_epoch)
        trainer.logger.log_metrics({"past_self_log": 7})


class Noise(torch.nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def forward(self, frames):
        return frames + self.scale * torch.randn_like(frames)


class DiesOnce(Callback):
    """Ends the process where FLAREBENCH_DIE says: as that epoch starts, or once training is over."""

    def on_train_epoch_start(self, trainer, module):
        if os.environ.get("FLAREBENCH_DIE") == str(trainer.current_epoch):
            os._exit(1)

    def on_train_end(self, trainer, module):
        if os.environ.get("FLAREBENCH_DIE") == "end":
            os._exit(1)


class KeepsState(Callback):
    def __init__(self, as_object=False):
        self.best = Fraction(1, 3) if as_object else np.float64(0)

    def state_dict(self):
        return {"best": self.best}


class Branches(torch.nn.Module):
    def __init__(self, channels, steps, pretrained=True):
        super().__init__()
        self.pretrained, self.head = pretrained, torch.nn.Linear(channels * steps, 1)

    def forward(self, frames, usable):
        peaks = frames.amax((3, 4))
        return self.head((peaks if usable.all() else peaks * usable).flatten(1))
