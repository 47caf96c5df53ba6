import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score, roc_curve

from flarebench.models.metrics import TSS, Gini, append_compactly


def test_metrics_rank_logits_across_batches():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=64)
    logits = np.r_[rng.random(16), np.round(rng.normal(labels[16:]), 1) * 50]  # first like probabilities, then huge
    metrics = TSS(), Gini(), TSS(threshold=0.5)
    for metric in metrics:
        for part in np.split(np.arange(64), 4):
            metric.update(torch.tensor(logits[part], dtype=torch.float32), torch.tensor(labels[part]))
    false_alarms, hits, _ = roc_curve(labels, logits)
    fixed = (logits >= 0.5)[labels == 1].mean() - (logits >= 0.5)[labels == 0].mean()
    expected = [(hits - false_alarms).max(), 2 * roc_auc_score(labels, logits) - 1, fixed]
    assert [metric.compute().item() for metric in metrics] == pytest.approx(expected)


@pytest.mark.parametrize("make", [TSS, Gini, lambda: TSS(0.0)])
def test_metrics_with_one_class_or_nan(make):
    assert make()(torch.tensor([0.1, 0.7]), torch.tensor([1, 1])).isnan()
    with pytest.raises(ValueError, match="finite"):
        make()(torch.tensor([torch.nan, 0.7]), torch.tensor([0, 1]))


def test_an_epochs_values_are_kept_in_few_pieces():
    pieces, values = [], torch.arange(1000)
    for part in values.split(7):
        append_compactly(pieces, part)
        assert len(pieces) < 10
    assert torch.cat(pieces).equal(values)
