"""A forecaster as one ONNX graph, from uint8 frames to calibrated forecasts."""

import io
import json
import logging
import warnings
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from data_prep.channels import NOAA, SIZE, STEPS
from data_prep.frames import FLAT, is_blank
from data_prep.noaa import FEATURES
from data_prep.plumbing.errors import InputError
from data_prep.plumbing.outputs import Outputs
from flarebench.data.batches import Inputs, days
from flarebench.forecasting.forecaster import Forecaster
from flarebench.verification.decisions import nested, probabilities

TOLERANCE = 1e-3


class Graph(nn.Module):
    """Takes those fields of `Inputs` that the model uses, in the order of `names`."""

    def __init__(self, model: Forecaster) -> None:
        super().__init__()
        self.first = model.networks[0]
        self.networks = nn.ModuleList(model.networks)
        self.calibrations = model.card.calibrations
        used = dict.fromkeys(("images", "usable"), bool(self.first.image_channels))
        used |= {"day": self.first.darkening.needs_day, "noaa": NOAA in model.channels}
        self.names = [name for name in Inputs._fields if used[name]]

    def forward(self, *given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        unused = torch.zeros(given[0].shape[0], dtype=torch.int64)
        inputs = Inputs(**dict.fromkeys(Inputs._fields, unused) | dict(zip(self.names, given, strict=True)))
        if "images" in self.names:
            pixels = inputs.images.flatten(-2).float()
            inputs = inputs._replace(usable=inputs.usable & (pixels.amax(-1) - pixels.amin(-1) > FLAT))
        score = torch.stack([network(inputs) for network in self.networks]).mean(dim=0)
        score = torch.where(self.first.can_answer(inputs), score, torch.nan)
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
    """Write `out` if onnxruntime agrees with PyTorch, and return their largest difference."""
    graph, probes = Graph(model).to(memory_format=torch.contiguous_format).eval(), _probes(model)
    # The graph is to find the blank frames itself.
    fed = probes._replace(usable=torch.ones_like(probes.usable))._asdict()
    fed = {name: fed[name] for name in graph.names}
    with Outputs(out.parent, "export").writing(out) as partial:
        program = _trace(graph, [values[:2] for values in fed.values()])
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this machine's paths
        facts = {
            "channels": graph.first.image_channels,
            "noaa": FEATURES if "noaa" in fed else (),
            "scenarios": list(model.card.calibrations),
            "notes": model.assumptions(),
        }
        program.model.metadata_props.update({key: json.dumps(value) for key, value in facts.items()})
        partial.write_bytes(program.model_proto.SerializeToString())

        session = onnxruntime.InferenceSession(partial, providers=["CPUExecutionProvider"])
        score, probability, _ = session.run(None, {name: values.numpy() for name, values in fed.items()})
        expected = np.where(graph.first.can_answer(probes), model.scores(probes), np.nan)
        ours = np.concatenate([expected, *probabilities(expected, model.card.calibrations).values()])
        theirs = np.r_[score, probability.T.flatten()]
        if not np.allclose(theirs, ours, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True):
            raise InputError("The ONNX graph disagrees with PyTorch, so nothing was written. Use flarebench.predict.")
    return float(np.nanmax(np.abs(theirs - ours)))


def _trace(graph: Graph, example: list[Tensor]) -> torch.onnx.ONNXProgram:
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):  # it prints a failed graph
            program = torch.onnx.export(
                graph,
                tuple(example),
                input_names=graph.names,
                output_names=["score", "probability", "forecast"],
                dynamic_shapes=(tuple({0: batch} for _ in example),),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).splitlines()[0][:200]
        raise InputError(
            f"torch can't export this network: {cause} Avoid `if` on a tensor's values, or use flarebench.predict."
        ) from None
    assert program
    return program


def _probes(model: Forecaster) -> Inputs:
    """Blotches of about the training brightness, with a frame, a channel and a whole sample missing."""
    rng, network = np.random.default_rng(0), model.networks[0]
    middle = np.array([np.mean(model.card.brightness[name]) for name in network.image_channels])
    coarse = middle[:, None, None, None] + rng.normal(0, 35, (5, len(middle), STEPS, SIZE // 8, SIZE // 8))
    images = coarse.clip(0, 255).astype(np.uint8).repeat(8, axis=-1).repeat(8, axis=-2)
    images[2, :, 1] = images[3, :1] = images[4] = 0
    day = days(["2010-01-01", "2012-06-01", "2014-10-22", "2017-09-06", "2024-05-09"])
    noaa = rng.random((5, len(FEATURES) if NOAA in model.channels else 0), np.float32)
    noaa[1, :3] = noaa[3] = np.nan
    return Inputs(*map(torch.tensor, (images, ~is_blank(images), day, noaa)))
