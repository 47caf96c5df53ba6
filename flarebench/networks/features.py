"""Six numbers per channel, for the linear models.

Frames come as B × 4 × 256 × 256 uint8, and `offset` is the grey levels to add to each sample's.
"""

import torch
from torch import Tensor
from torch.nn import functional

from flarebench.networks.preprocess import ZERO_FIELD

PER_CHANNEL = 6
QUANTILES = (0.9, 0.99, 0.999, 0.9999)
CORE = slice(48, 208)  # the region is centred; what lies further out belongs to its neighbours
BRIGHTEST = (4, 32, 256)  # cells of 4 × 4 pixels
STRONG_FIELD = 0.6  # of the clip limit: 150 G


def pixel_statistics(frames: Tensor, usable: Tensor, channel: str, offset: Tensor) -> Tensor:
    """Mean, standard deviation and four upper quantiles of the grey levels, averaged over time."""
    pixels = frames.flatten(-2).long()
    share = torch.zeros(*usable.shape, 256, device=frames.device)
    share = share.scatter_add(2, pixels, share.new_ones(()).expand(pixels.shape)) / pixels.shape[2]
    levels = torch.arange(256.0, device=frames.device)
    mean = (share * levels).sum(2)
    deviation = (share * (levels - mean[..., None]) ** 2).sum(2).sqrt()
    quantiles = [(share.cumsum(2) < q).sum(2).float() for q in QUANTILES]
    mean, *quantiles = (level + offset[:, None] for level in (mean, *quantiles))
    return _mean_over_time(torch.stack([mean, deviation, *quantiles], dim=2), usable)


def physical_measures(frames: Tensor, usable: Tensor, channel: str, offset: Tensor) -> Tensor:
    """Three measures of the region's core, each as its mean and its peak over time."""
    core = frames[..., CORE, CORE].float()
    if channel == "magnetogram":
        values = _magnetic_complexity(core)
    else:
        values = _brightest(255 - core if channel == "continuum" else core)  # sunspots are dark
        values = values + offset[:, None, None]
    return torch.cat([_mean_over_time(values, usable), values.where(usable[..., None], -torch.inf).amax(1)], dim=1)


def _brightest(core: Tensor) -> Tensor:
    """How bright the brightest cells are: compact hot kernels mark a region that is flaring already."""
    cells = functional.avg_pool2d(core, 4).flatten(2).topk(max(BRIGHTEST)).values
    return torch.stack([cells[..., :count].mean(2) for count in BRIGHTEST], dim=2)


def _magnetic_complexity(core: Tensor) -> Tensor:
    """Logs of: the area where strong opposite fields touch, its densest patch, and strong unsigned flux.

    The first is the polarity inversion line of Schrijver's R (2007), unweighted because the images clip at 250 G.
    """
    field = functional.avg_pool2d(core, 2) / ZERO_FIELD - 1
    north, south = _widened(field > STRONG_FIELD), _widened(field < -STRONG_FIELD)
    line = (north & south).float()
    densest = functional.avg_pool2d(line, 16, 8).amax((2, 3)) * 16**2
    flux = (field.abs() * (field.abs() > STRONG_FIELD)).sum((2, 3))
    return torch.stack([line.sum((2, 3)), densest, flux], dim=2).log1p()


def _widened(mask: Tensor) -> Tensor:
    """By one cell in all eight directions. On a CPU this is many times faster than max-pooling."""
    mask = functional.pad(mask, (1, 1, 1, 1))
    mask = mask[..., :-2, :] | mask[..., 1:-1, :] | mask[..., 2:, :]
    return mask[..., :-2] | mask[..., 1:-1] | mask[..., 2:]


def _mean_over_time(values: Tensor, usable: Tensor) -> Tensor:
    return (values * usable[..., None]).sum(1) / usable.sum(1, keepdim=True).clamp(min=1)
