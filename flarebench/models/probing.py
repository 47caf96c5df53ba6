"""Noticing that a user's network no longer computes what it did when its weights were saved.

Its scores on fixed frames are compared, and not its source, so that edits which change nothing lock no checkpoint out.
"""

from pathlib import Path

import numpy as np
import torch

from data_prep.channels import STEPS
from data_prep.plumbing.errors import InputError
from flarebench.networks.network import Network, evaluating
from flarebench.networks.neural import neural_part

TOLERANCE = 0.02  # above the rounding of any GPU


def probe(network: Network) -> list[float] | None:
    """None if these scores can't be repeated: in half precision, or from a network that draws random numbers."""
    if neural_part(network).preprocess.mean.dtype.itemsize < 4:
        return None
    with torch.random.fork_rng([]):
        first, second = _scores(network), _scores(network)
    return first if np.allclose(first, second, atol=1e-4) else None


def refuse_changed_code(network: Network, stored: list[float] | None, path: Path) -> None:
    if stored and not np.allclose(_scores(network), stored, rtol=TOLERANCE, atol=TOLERANCE):
        name = type(neural_part(network).net).__name__
        raise InputError(
            f"{name} no longer computes what it did when {path} was saved. Restore its code, or train again."
        )


@torch.no_grad()
def _scores(network: Network) -> list[float]:
    neural = neural_part(network)
    like, size = neural.preprocess.mean, neural.preprocess.size
    shape = (2, len(neural.image_channels), STEPS)
    rng = np.random.RandomState(0)  # whose numbers, unlike default_rng's, are the same in every release
    frames = torch.from_numpy(rng.normal(size=(*shape, 1, 1)) + rng.normal(size=(*shape, size, size))).to(like)
    usable = torch.ones(shape, dtype=torch.bool, device=like.device)
    usable[1, :, 0] = False
    with evaluating(neural), torch.autocast(like.device.type, enabled=False):
        return neural.net(frames, usable).flatten().tolist()
