"""The correction of AIA's darkening, as a layer, so that it travels with the network into ONNX."""

import numpy as np
import torch
from torch import Tensor, nn

from data_prep.darkening import KNOT_DAYS, grey_offsets

FIRST_DAY, LAST_DAY = int(KNOT_DAYS[0]), int(KNOT_DAYS[-1]) + 1  # it is constant outside them


class Darkening(nn.Module):
    """From days since 1970 to the grey levels to add, B × channels. Unless `corrected`, they are zero."""

    offsets: Tensor

    def __init__(self, channels: tuple[str, ...], corrected: bool) -> None:
        super().__init__()
        days = np.arange(FIRST_DAY, LAST_DAY + 1).astype("datetime64[D]")
        offsets = grey_offsets(channels, days) if corrected else np.zeros((1, len(channels)), np.float32)
        self.needs_day = bool(offsets.any())
        self.register_buffer("offsets", torch.tensor(offsets), persistent=False)

    def forward(self, day: Tensor) -> Tensor:
        return self.offsets[(day - FIRST_DAY).clamp(0, len(self.offsets) - 1)].float()
