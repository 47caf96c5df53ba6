"""Noticing that a user's network no longer computes what it did when its weights were saved.

Its scores on fixed frames are compared, and not its source, so that edits which change nothing lock no checkpoint out.
"""

from pathlib import Path

import numpy as np
import torch

from data_prep.channels import STEPS
from data_prep.plumbing.errors import InputError
from flarebench.models.card import ModelCard
from flarebench.networks.network import Network, evaluating
from flarebench.networks.neural import neural_part


def probe(network: Network) -> list[float] | None:
    """None if these scores can't be repeated: in half precision, or from a network that draws random numbers."""
    if neural_part(network).preprocess.mean.dtype.itemsize < 4:
        return None
    with torch.random.fork_rng([]):
        first, second = _scores(network), _scores(network)
    return first if np.allclose(first, second, atol=1e-4) else None


def rounding(network: Network) -> float:
    """By how much its scores may be off where it is now. GPUs multiply with fewer digits, and CPUs if asked to."""
    on_cpu = neural_part(network).preprocess.mean.is_cpu
    precision = torch.backends.mkldnn.matmul.fp32_precision  # type: ignore[attr-defined]
    return 0.001 if on_cpu and precision in ("none", "ieee") else 0.02


def refuse_changed_code(network: Network, card: ModelCard, path: Path) -> None:
    if card.probe is None:
        return
    tolerance = max(card.probe_rounding, rounding(network))
    if not np.allclose(_scores(network), card.probe, rtol=tolerance, atol=tolerance):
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
