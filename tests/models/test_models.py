import copy

import numpy as np
import pytest
import timm
import torch
import torchvision
from sklearn.linear_model import Ridge as SklearnRidge
from sklearn.metrics import roc_auc_score, roc_curve

from data_prep.pack import Pack
from flarebench.models import backbones
from flarebench.models.features import physical_measures, pixel_statistics
from flarebench.models.metrics import TSS, Gini
from flarebench.models.network import Network
from flarebench.models.planes import Planes, hide_at_random
from flarebench.models.ridge import Ridge
from flarebench.models.settings import Model
from flarebench.runs.epochs import Record, run_epochs
from flarebench.runs.fit import build_module, load_data
from tests.helpers import plan, recipe


def frames(pack, *channels):
    images = np.stack([Pack(pack).channel(name).images(slice(40)) for name in channels], axis=1)
    return torch.tensor(images), torch.tensor(np.stack([Pack(pack).channel(c).usable[:40] for c in channels], axis=1))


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


@pytest.mark.parametrize("name", ["resnet50", "googlenet", "densenet121", "efficientnet_b0", "vit_tiny_patch16_224"])
def test_backbones_take_any_planes_and_use_them_all(name, pack):
    images, usable = (x[:2] for x in frames(pack, "94", "211"))
    network = Network(Model(name), ("94", "211"), 48)
    network(images, usable).sum().backward()
    stem = next(p for p in network.parameters() if p.ndim == 4)
    assert stem.shape[1] == 8 and (stem.grad.abs().sum((0, 2, 3)) > 0).all()


def test_a_pretrained_stem_treats_time_steps_alike():
    ours, _ = backbones.build("resnet18.a1_in1k", 4, 64, pretrained=True)
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    grey = torch.rand(2, 1, 64, 64)
    torch.testing.assert_close(
        ours.eval()(grey.repeat(1, 4, 1, 1)), theirs.eval()(grey.repeat(1, 3, 1, 1)), atol=1e-4, rtol=0
    )
    assert torch.equal(ours.conv1.weight[:, 0], ours.conv1.weight[:, 1])


def test_pretrained_googlenet_keeps_its_weights(monkeypatch):
    theirs = torchvision.models.googlenet(init_weights=False)  # stands in for the download
    monkeypatch.setattr(torchvision.models.GoogLeNet_Weights, "get_state_dict", lambda *_, **__: theirs.state_dict())
    ours, width = backbones.build("googlenet", 4, 64, pretrained=True)
    torch.testing.assert_close(ours.conv1.conv.weight.sum(1), theirs.conv1.conv.weight.sum(1))
    assert ours(torch.rand(2, 4, 64, 64)).shape == (2, width)


def test_an_unusable_frame_takes_the_nearest_in_time():
    images = torch.arange(1, 13, dtype=torch.uint8).view(1, 3, 4, 1, 1).expand(1, 3, 4, 256, 256)
    usable = torch.tensor([[[1, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0]]], dtype=torch.bool)
    planes = Planes(("94", "131", "171"), 64)(images, usable)
    assert planes[0, :, 0, 0].tolist() == [1, 4, 4, 4, 6, 6, 7, 7, 0, 0, 0, 0]


def test_a_flip_reverses_only_magnetic_polarity():
    torch.manual_seed(0)
    x = torch.tensor([[1.0, 2], [3, 4]]).expand(64, 8, 2, 2)
    flipped = Planes(("94", "magnetogram"), 256).flip_at_random(x)
    assert {tuple(pair) for pair in flipped[:, [0, 4], 0, 0].tolist()} == {(1, 1), (2, -2), (3, -3), (4, 4)}


def test_hiding_frames_leaves_each_sample_some():
    torch.manual_seed(0)
    kept = hide_at_random(torch.ones(500, 2, 4, dtype=torch.bool), 0.5)
    assert kept.any(dim=(1, 2)).all() and not kept.any(dim=2).all()


def test_pixel_statistics_match_numpy(pack):
    images, usable = (x[0, 0] for x in frames(pack, "94"))
    pixels = images[usable].flatten(1).numpy()
    quantiles = np.quantile(pixels, [0.9, 0.99, 0.999, 0.9999], axis=1, method="inverted_cdf")
    expected = np.vstack([pixels.mean(1), pixels.std(1), quantiles]).mean(axis=1)
    np.testing.assert_allclose(pixel_statistics(images[None], usable[None], "94")[0], expected, rtol=1e-5)


def test_only_touching_polarities_in_the_core_make_an_inversion_line():
    images = torch.full((3, 4, 256, 256), 128, dtype=torch.uint8)
    for k, (north, south) in enumerate([(108, 128), (80, 150), (0, 20)]):
        images[k, :, 110:140, north : north + 20], images[k, :, 110:140, south : south + 20] = 255, 0
    line = physical_measures(images, torch.ones(3, 4, dtype=torch.bool), "magnetogram")[:, 0]
    assert line.expm1().round().tolist() == [2 * 17, 0, 0]


def test_ridge_matches_scikit_learn_and_refits_without_a_channel(pack):
    images, usable = frames(pack, "94", "211")
    target = torch.tensor(np.log10(Pack(pack).samples.peak_flux[:40].to_numpy()), dtype=torch.float32)
    both, alone = Ridge("stats", ("94", "211")), Ridge("stats", ("94",))
    both.fit([(images, usable)], target, torch.ones(40))
    alone.fit([(images[:, :1], usable[:, :1])], target, torch.ones(40))
    features = both.features(images, usable).flatten(1).numpy()
    z = (features - features.mean(0)) / features.std(0)
    np.testing.assert_allclose(both(images, usable), SklearnRidge(alpha=5 * 12).fit(z, target).predict(z), atol=1e-3)
    usable[:, 1] = False
    torch.testing.assert_close(both(images, usable), alone(images[:, :1], usable[:, :1]))


def test_the_paper_recipe_matches_a_plain_loop(pack, tmp_path):
    paper = recipe(optimizer="adam", schedule="constant", lr=1e-6, weight_decay=0.01, flips=False, image_size=64)
    job = plan(pack, tmp_path, scenario="m_plus", recipe=paper, precision="32", epochs=1)
    data = load_data(job)
    module, _ = build_module(job, data, torch.device("cpu"), bf16=False)
    cnn = module.network.cnn
    plain = copy.deepcopy(torch.nn.Sequential(cnn.backbone, cnn.head)).to(memory_format=torch.contiguous_format)
    before = plain[1].weight.detach().clone()
    labels = data.targets[data.rows["train"]]
    criterion = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor((labels == 0).sum() / labels.sum()))
    optimizer, losses = torch.optim.Adam(plain.parameters(), lr=1e-6, weight_decay=0.01), []
    for batch in data.train_dataloader():
        loss = criterion(plain(cnn.planes(batch.images, batch.usable))[:, 0], batch.target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    record = Record(tmp_path / "last.ckpt", False, lambda history: None)
    run_epochs(module, data, 1, record)
    assert len(losses) >= 3 and record.history[0]["loss"] == pytest.approx(np.mean(losses), rel=1e-4)
    ours, theirs = cnn.head.weight - before, plain[1].weight - before
    assert (ours - theirs).norm() < 0.02 * theirs.norm()
