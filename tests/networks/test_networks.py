import numpy as np
import pytest
import timm
import torch
import torchvision
from sklearn.linear_model import Ridge as SklearnRidge

from data_prep.pack import Pack
from flarebench import FlareModule
from flarebench.networks.augmentation import Augmentation
from flarebench.networks.cnn import Cnn
from flarebench.networks.features import physical_measures, pixel_statistics
from flarebench.networks.preprocess import Preprocess
from flarebench.networks.ridge import Ridge
from tests.helpers import inputs, inputs_of


@pytest.mark.parametrize("name", ["resnet50", "googlenet", "densenet121", "efficientnet_b0", "vit_tiny_patch16_224"])
def test_backbones_take_any_planes_and_use_them_all(name, pack):
    network = FlareModule("94+211", "m_plus", name, {"image_size": 48}).network
    network(inputs_of(pack, "94", "211", count=2)).sum().backward()
    stem = next(p for p in network.parameters() if p.ndim == 4)
    assert stem.shape[1] == 8 and (stem.grad.abs().sum((0, 2, 3)) > 0).all()


def test_a_pretrained_stem_treats_time_steps_alike():
    ours = Cnn(1, 4, "resnet18.a1_in1k", 64, pretrained=True).backbone
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    grey = torch.rand(2, 1, 64, 64)
    torch.testing.assert_close(
        ours.eval()(grey.repeat(1, 4, 1, 1)), theirs.eval()(grey.repeat(1, 3, 1, 1)), atol=1e-4, rtol=0
    )
    assert torch.equal(ours.conv1.weight[:, 0], ours.conv1.weight[:, 1])


def test_pretrained_googlenet_keeps_its_weights(monkeypatch):
    theirs = torchvision.models.googlenet(init_weights=False)  # stands in for the download
    monkeypatch.setattr(torchvision.models.GoogLeNet_Weights, "get_state_dict", lambda *_, **__: theirs.state_dict())
    ours = Cnn(1, 4, "googlenet", 64, pretrained=True).backbone
    torch.testing.assert_close(ours.conv1.conv.weight.sum(1), theirs.conv1.conv.weight.sum(1))
    assert ours(torch.rand(2, 4, 64, 64)).shape == (2, 1024)


def test_an_unusable_frame_takes_the_nearest_in_time():
    images = torch.arange(1, 13, dtype=torch.uint8).view(1, 3, 4, 1, 1).expand(1, 3, 4, 256, 256)
    usable = torch.tensor([[[1, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0]]], dtype=torch.bool)
    planes = Preprocess(("94", "131", "171"), 64)(inputs(images, usable), torch.zeros(1, 3)).flatten(1, 2)
    assert planes[0, :, 0, 0].tolist() == [1, 4, 4, 4, 6, 6, 7, 7, 0, 0, 0, 0]


def test_a_flip_reverses_only_magnetic_polarity():
    torch.manual_seed(0)
    x = torch.tensor([[1.0, 2], [3, 4]]).expand(64, 2, 4, 2, 2)
    flipped = Augmentation(("94", "magnetogram"), flips=True)(x).flatten(1, 2)
    assert {tuple(pair) for pair in flipped[:, [0, 4], 0, 0].tolist()} == {(1, 1), (2, -2), (3, -3), (4, 4)}


def test_hiding_frames_leaves_each_sample_some():
    torch.manual_seed(0)
    kept = Augmentation(("94", "211"), frame_dropout=0.5).hide(torch.ones(500, 2, 4, dtype=torch.bool))
    assert kept.any(dim=(1, 2)).all() and not kept.any(dim=2).all()


def test_pixel_statistics_match_numpy(pack):
    images, usable = (x[0, 0] for x in inputs_of(pack, "94")[:2])
    pixels = images[usable].flatten(1).numpy()
    quantiles = np.quantile(pixels, [0.9, 0.99, 0.999, 0.9999], axis=1, method="inverted_cdf")
    expected = np.vstack([pixels.mean(1), pixels.std(1), quantiles]).mean(axis=1)
    np.testing.assert_allclose(
        pixel_statistics(images[None], usable[None], "94", torch.zeros(1))[0], expected, rtol=1e-5
    )


def test_only_touching_polarities_in_the_core_make_an_inversion_line():
    images = torch.full((3, 4, 256, 256), 128, dtype=torch.uint8)
    for k, (north, south) in enumerate([(108, 128), (80, 150), (0, 20)]):
        images[k, :, 110:140, north : north + 20], images[k, :, 110:140, south : south + 20] = 255, 0
    line = physical_measures(images, torch.ones(3, 4, dtype=torch.bool), "magnetogram", torch.zeros(3))[:, 0]
    assert line.expm1().round().tolist() == [2 * 17, 0, 0]


def test_ridge_matches_scikit_learn_and_refits_without_a_channel(pack):
    two, one = inputs_of(pack, "94", "211"), inputs_of(pack, "94")
    target = torch.tensor(np.log10(Pack(pack).samples.peak_flux[:40].to_numpy()), dtype=torch.float32)
    both, alone = Ridge(("94", "211"), pixel_statistics, 5.0, False), Ridge(("94",), pixel_statistics, 5.0, False)
    both.fit(both.features(two), target, torch.ones(40))
    alone.fit(alone.features(one), target, torch.ones(40))
    features = both.features(two).numpy()
    z = (features - features.mean(0)) / features.std(0)
    np.testing.assert_allclose(both(two), SklearnRidge(alpha=5 * 12).fit(z, target).predict(z), atol=1e-3)
    two.usable[:, 1] = False
    torch.testing.assert_close(both(two), alone(one))


@pytest.mark.parametrize("name", ["stats", "physical", "test_resnet", "blend"])
def test_darkened_frames_of_a_later_date_score_as_the_bright_ones_did(name, pack):
    """In 304, the sensitivities of 2012 and 2016 lie 29 grey levels apart."""
    early, late = (np.datetime64(date, "D").astype(int) for date in ("2012-01-01", "2016-01-01"))
    loss = round(255 * np.log10(0.309 / 0.095) / np.log10(3500 / 0.1))
    images, usable = inputs_of(pack, "94", count=8)[:2]
    images = images.clamp(min=loss)
    gaps = {}
    for darkening in ("corrected", "raw"):
        torch.manual_seed(0)
        network = FlareModule("304", "joint", name, darkening=darkening).network.eval()
        for ridge in [part for part in network.modules() if isinstance(part, Ridge)]:
            ridge.std.fill_(100)
        bright, dark = network.embed(inputs(images, usable, early)), network.embed(inputs(images - loss, usable, late))
        gaps[darkening] = (bright - dark).norm()
    assert gaps["corrected"] < 0.06 * gaps["raw"]


def test_a_crop_ignores_all_outside_it_and_a_shift_moves_the_rest(pack):
    whole = inputs_of(pack, "94", count=2)
    preprocess, framed = Preprocess(("94",), 80, crop=160), torch.zeros_like(whole.images)
    framed[..., 48:208, 48:208] = whole.images[..., 48:208, 48:208]
    frames = preprocess(whole, torch.zeros(2, 1))
    assert frames.shape[-2:] == (80, 80) and torch.equal(
        frames, preprocess(whole._replace(images=framed), torch.zeros(2, 1))
    )
    torch.manual_seed(0)
    moved = Augmentation(("94",), shift=2)(frames)
    matches = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if torch.equal(moved, frames.roll((y, x), (3, 4)))]
    assert len(matches) == 1 and matches != [(0, 0)]
