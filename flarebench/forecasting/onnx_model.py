"""A forecaster as one ONNX graph, from uint8 frames to calibrated forecasts."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from data_prep.channels import SIZE, STEPS
from data_prep.frames import FLAT
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.outputs import Outputs
from flarebench.data.batches import Inputs
from flarebench.forecasting.forecaster import Forecaster
from flarebench.verification.decisions import nested

TOLERANCE = 1e-3


class Graph(nn.Module):
    def __init__(self, model: Forecaster) -> None:
        super().__init__()
        self.members = model.networks
        self.networks = nn.ModuleList(model.networks)  # so that their weights are exported
        self.calibrations = model.card.calibrations

    def forward(self, images: Tensor, usable: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pixels = images.flatten(-2).float()
        usable = usable & (pixels.amax(-1) - pixels.amin(-1) > FLAT)
        inputs = Inputs(images, usable)
        score = torch.stack([network(inputs) for network in self.members]).mean(dim=0)
        score = torch.where(self.members[0].can_answer(inputs), score, torch.nan)
        chances = {name: torch.sigmoid(c.slope * score + c.intercept) for name, c in self.calibrations.items()}
        if nested(self.calibrations):
            chances["m_plus"] = torch.minimum(chances["m_plus"], chances["c_plus"])
        probability = torch.where(score.isnan()[:, None], torch.nan, torch.stack(list(chances.values()), dim=1))
        return (
            score,
            probability,
            torch.stack([score >= c.threshold for c in self.calibrations.values()], dim=1),
        )


def export(model: Forecaster, out: Path) -> float:
    """Write `out` if onnxruntime agrees with `model.forecast`, and return their largest difference."""
    images = _probes(model)
    usable = np.ones(images.shape[:3], bool)
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), Outputs(out.parent, "export").writing(out) as partial:
        program = torch.onnx.export(
            Graph(model).to(memory_format=torch.contiguous_format).eval(),
            (torch.tensor(images[:2]), torch.tensor(usable[:2])),
            input_names=["images", "usable"],
            output_names=["score", "probability", "forecast"],
            dynamic_shapes=({0: batch}, {0: batch}),
            verbose=False,
        )
        assert program
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this machine's paths
        facts = {
            "channels": model.channels,
            "scenarios": list(model.card.calibrations),
            "notes": model.assumptions(),
        }
        program.model.metadata_props.update({key: json.dumps(value) for key, value in facts.items()})
        partial.write_bytes(program.model_proto.SerializeToString())

        session = onnxruntime.InferenceSession(partial, providers=["CPUExecutionProvider"])
        score, probability, _ = session.run(None, {"images": images, "usable": usable})
        expected = model.forecast(images)
        ours = np.r_[expected.score[: len(images)], expected.probability]
        theirs = np.r_[score, probability.T.flatten()]
        if not np.allclose(theirs, ours, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True):
            raise InputError("The ONNX graph disagrees with PyTorch, so nothing was written. Use flarebench.predict.")
    return float(np.nanmax(np.abs(theirs - ours)))


def _probes(model: Forecaster) -> np.ndarray:
    """Blotches of about the training brightness, with a frame, a channel and a whole sample missing."""
    middle = np.array([np.mean(model.card.brightness[name]) for name in model.channels])[:, None, None, None]
    coarse = middle + np.random.default_rng(0).normal(0, 35, (5, len(middle), STEPS, SIZE // 8, SIZE // 8))
    images = coarse.clip(0, 255).astype(np.uint8).repeat(8, axis=-1).repeat(8, axis=-2)
    images[2, :, 1] = images[3, 0] = images[4] = 0
    return images
