"""Keeping a module's thresholds and probabilities true to its weights, whoever trains it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from flarebench.data.scenarios import scored_on
from flarebench.networks.network import evaluating
from flarebench.verification.decisions import calibrate_scenarios, event_rates, with_best_thresholds

if TYPE_CHECKING:
    from flarebench.models.module import FlareModule


def calibrate(module: FlareModule, rows: Tensor | None = None, scores: Tensor | None = None) -> None:
    """Calibrate on the monitored samples, unless the card belongs to these very weights already.

    A validation epoch gives the `scores` of its `rows`. Where those aren't all the samples, they are scored here.
    """
    card, data = module.card, module.data
    if card is None or data is None:
        return
    checksum = _checksum(module.network)
    if card.calibrations and card.checksum in (checksum, None):
        return
    wanted = data.rows[data.monitored]
    if rows is None or scores is None or rows.tolist() != wanted.tolist():
        if rows is not None:  # a sanity check, or a part of the samples: wait until the calibration is needed
            return
        scores = _score_monitored(module)
    card.calibrations, card.checksum = {}, checksum
    if not scores.isfinite().all():
        return
    flux, values = data.samples.peak_flux.to_numpy(), scores.cpu().double().numpy()
    rates = event_rates(flux[data.rows["train"]], scored_on(data.scenario))
    card.calibrations = calibrate_scenarios(flux[wanted], values, rates)
    if data.monitored == "test":
        card.calibrations = with_best_thresholds(card.calibrations, flux[wanted], values)
    card.protocol = data.protocol
    card.selected_on = sorted({*card.selected_on, *data.regions(data.monitored)})


def _checksum(network: nn.Module) -> int:
    """Summed as integers, so that it is the same on any device."""
    tensors = network.state_dict().values()
    return int(sum(tensor.float().view(torch.int32).sum() for tensor in tensors))


@torch.no_grad()
def _score_monitored(module: FlareModule) -> Tensor:
    assert module.data
    with evaluating(module.network), module.trainer.precision_plugin.forward_context():
        batches = module.data.in_order(module.data.monitored)
        return torch.cat([module.network(batch.inputs.to(module.device)) for batch in batches])
