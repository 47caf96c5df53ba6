"""The module and the DataModule under Trainers that know nothing of flarebench."""

import copy
import functools
import json
import subprocess
import sys

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from omegaconf import OmegaConf
from pytorch_lightning.tuner import Tuner
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from torch.utils.data import DataLoader

from data_prep.plumbing.errors import InputError
from examples.frame_gru import Focal, FrameGRU
from flarebench import FlareDataModule, FlareModule, Forecaster
from flarebench.models import checkpoint
from flarebench.training.seeding import SeedEachEpoch
from tests.helpers import read_csv, recipe, trained
from tests.parts import Branches

pytestmark = pytest.mark.filterwarnings("ignore:.*(many workers|srun|LeafSpec|AMP with fp16 is not supported on CPU)")
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}


@pytest.fixture(autouse=True)
def no_global_seed(monkeypatch):
    """`seed_everything` leaves these set, and the monkeypatch then removes them."""
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "0")


@pytest.fixture
def data(pack):
    return FlareDataModule(pack, channels="94", scenario="m_vs_c")


def module(model="test_resnet", **changes):
    return FlareModule(
        **{"channels": "94", "scenario": "m_vs_c", "model": model, "recipe": {"image_size": 32}} | changes
    )


def trainer(**options):
    return pl.Trainer(**QUIET | {"accelerator": "cpu", "max_epochs": 2} | options)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("test_resnet", {}),
        ("physical", {}),
        ("blend", {"precision": "bf16-mixed"}),
        ("test_resnet", {"precision": "bf16-mixed", "gradient_clip_val": 1, "accumulate_grad_batches": 2}),
        ("test_resnet", {"precision": "16-mixed", "limit_val_batches": 0}),
        ("test_resnet", {"precision": "bf16-true"}),
        ("test_resnet", {"precision": "64-true", "max_steps": 3}),
    ],
)
def test_a_stock_trainer_fits_tests_predicts_and_saves_a_forecaster(model, options, data, pack, tmp_path):
    model, stock = module(model), trainer(**options)
    stock.fit(model, data)
    stock.save_checkpoint(tmp_path / "mine.ckpt")
    (tested,) = stock.test(model, data, verbose=False)
    (batch,) = stock.predict(model, data)
    labels, threshold = data.dataset("test").column("target"), model.card.calibrations["m_vs_c"].threshold
    assert tested["test_gini"] == pytest.approx(2 * roc_auc_score(labels, batch["score"]) - 1, abs=1e-2)
    expected = balanced_accuracy_score(labels, batch["score"] >= threshold, adjusted=True)
    assert tested["test_tss"] == pytest.approx(expected, abs=1e-2)

    table = Forecaster.load(tmp_path / "mine.ckpt").forecast(pack).set_index("id")
    rounding = 0.02 if "16" in options.get("precision", "") else 1e-5
    np.testing.assert_allclose(table.score[batch["id"]], batch["score"], atol=rounding)
    assert table.held_out[batch["id"]].all() and table.trained_on.any()
    if rounding < 0.01:
        np.testing.assert_allclose(table.probability[batch["id"]], batch["probability"]["m_vs_c"], atol=1e-3)


def test_the_runner_trains_as_a_stock_trainer_does(data, pack, tmp_path):
    settings = recipe(keep="last", frame_dropout=0.2)
    folder = trained(pack, tmp_path, "test_resnet", scenario="m_vs_c", recipe=settings, seed=3, precision="32")
    pl.seed_everything(3, verbose=False)
    model, stock = module(recipe=vars(settings)), trainer(callbacks=SeedEachEpoch(3))
    stock.fit(model, data)
    network, card = checkpoint.load(folder.best)
    torch.testing.assert_close(model.network.state_dict(), network.state_dict(), rtol=0, atol=0)
    assert model.card == card
    last = read_csv(folder.history).rename(columns={"loss": "train_loss"}).iloc[-1]
    assert len(stock.callback_metrics) == 6
    assert all(last[key] == pytest.approx(value.item()) for key, value in stock.callback_metrics.items())


def test_the_paper_recipe_matches_a_plain_loop(pack):
    data = FlareDataModule(pack, "94", "m_plus")
    model = FlareModule("94", "m_plus", "resnet18", {"name": "paper", "image_size": 64})
    cnn = model.network.net
    plain = copy.deepcopy(torch.nn.Sequential(cnn.backbone, cnn.head)).to(memory_format=torch.contiguous_format)
    before, stock = plain[1].weight.detach().clone(), trainer(max_epochs=1)
    stock.fit(model, data)

    labels = data.samples.peak_flux[data.samples.role == "train"] >= 1e-5
    criterion = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor((~labels).sum() / labels.sum()))
    optimizer, losses = torch.optim.Adam(plain.parameters(), lr=1e-6, weight_decay=0.01), []
    for batch in data.train_dataloader():
        planes = model.network.preprocess(batch.inputs, model.network.darkening(batch.day)).flatten(1, 2)
        assert abs(planes.mean()) < 0.5 < planes.std() < 1.5
        loss = criterion(plain(planes)[:, 0], batch.target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert len(losses) >= 3 and stock.callback_metrics["train_loss"] == pytest.approx(np.mean(losses), rel=1e-4)
    ours, theirs = cnn.head.weight - before, plain[1].weight - before
    assert (ours - theirs).norm() < 0.02 * theirs.norm()


def test_seed_everything_decides_the_order_of_batches(data):
    def first_batch(seed):
        pl.seed_everything(seed, verbose=False)
        return next(iter(data.train_dataloader())).id

    assert first_batch(1) == first_batch(1) != first_batch(2)


def test_lr_find_sets_the_rate_that_fit_uses(data, tmp_path):
    model = module(recipe={"image_size": 32, "schedule": "constant"})
    stock = trainer(default_root_dir=tmp_path, max_epochs=13)
    found = Tuner(stock).lr_find(model, datamodule=data, num_training=25, early_stop_threshold=None).suggestion()
    stock.fit(model, data)
    assert stock.optimizers[0].param_groups[0]["lr"] == found != 3e-4 and stock.current_epoch == 13


def test_own_classes_and_loaders_and_embeddings(data, pack, tmp_path):
    schedule = functools.partial(torch.optim.lr_scheduler.OneCycleLR, max_lr=0.1)
    model = module(functools.partial(FrameGRU, hidden=5), loss=Focal(), optimizer=torch.optim.SGD, scheduler=schedule)
    loaders = DataLoader(data.dataset("train"), 8, shuffle=True), DataLoader(data.dataset("validation"), 3)
    with pytest.raises(InputError, match=r"model\.prepare\(data\)"):
        trainer().fit(model, *loaders)
    model.prepare(data)
    stock = trainer()
    stock.fit(model, *loaders)
    stock.save_checkpoint(tmp_path / "mine.ckpt", weights_only=True)
    again, batch = FlareModule.load_from_checkpoint(tmp_path / "mine.ckpt", trust=["examples"]), next(iter(loaders[1]))
    features = again.train().embed(batch)
    assert again.network.training
    torch.testing.assert_close(again.network.state_dict(), model.network.state_dict(), rtol=0, atol=0)
    assert features.shape == (3, 5) and again.card == model.card
    torch.testing.assert_close(again.network.net.head(features)[:, 0], model.eval()(*batch.inputs))
    with pytest.raises(InputError, match="not an object"):
        module(FrameGRU(1, 4))


def test_arguments_reach_the_parts_as_plain_values():
    assert module(Branches).network.net.pretrained is False
    assert module({"_target_": "tests.parts.Branches", "pretrained": True}).network.net.pretrained is True
    focal = OmegaConf.create({"_target_": "examples.frame_gru.Focal", "gamma": 3})
    model = module(loss=focal, recipe={"lr": np.float64(0.1)})
    assert model.loss.gamma == 3 and type(model.hparams.recipe["lr"]) is float
    for network, message in [
        (functools.partial(FrameGRU, hidden=torch.nn.GELU), "can't hold"),
        ({"_target_": "examples.frame_gru:FrameGRU"}, "dots alone"),
        ({"_target_": "flarebench.networks.cnn.Cnn"}, "Rename that argument"),
    ]:
        with pytest.raises(InputError, match=message):
            module(network)


def test_a_class_from_the_training_script_is_found_in_a_trusted_module(data, tmp_path):
    stock = trainer(max_epochs=1)
    stock.fit(module(FrameGRU), data)
    stock.save_checkpoint(tmp_path / "mine.ckpt")
    state = torch.load(tmp_path / "mine.ckpt")
    state["hyper_parameters"]["model"]["_target_"] = "__main__.FrameGRU"
    torch.save(state, tmp_path / "mine.ckpt")
    with pytest.raises(InputError, match="training script"):
        Forecaster.load(tmp_path / "mine.ckpt")
    assert isinstance(Forecaster.load(tmp_path / "mine.ckpt", trust="examples.frame_gru").networks[0].net, FrameGRU)


@pytest.mark.filterwarnings("ignore:ReduceLROnPlateau conditioned")
def test_a_plateau_schedule_steps_only_after_a_validation(data):
    stock = trainer(max_epochs=4, check_val_every_n_epoch=2)
    stock.fit(module("core", scheduler=torch.optim.lr_scheduler.ReduceLROnPlateau), data)
    assert stock.lr_scheduler_configs[0].scheduler.last_epoch == 2


def test_disagreements_and_leaks_are_errors(data, pack):
    for changes in ({"channels": "211"}, {"scenario": "m_plus"}, {"recipe": {"batch_size": 64}}):
        with pytest.raises(InputError, match=r"Give .* the same"):
            trainer().fit(module(**changes), data)
    model = module("stats")
    trainer().fit(model, data)
    for call in ("fit", "validate", "test"):
        with pytest.raises(InputError, match="would leak"):
            getattr(trainer(), call)(model, FlareDataModule(pack, "94", "m_vs_c", split="cv"))


DDP = """
import json, sys
import pytorch_lightning as pl
from flarebench import FlareDataModule, FlareModule

pl.seed_everything(0)
data = FlareDataModule(sys.argv[1], "94", "joint", split="chronological", batch_size=8)
model = FlareModule("94", "joint", "test_resnet", {"image_size": 32})
trainer = pl.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, logger=False)
trainer.fit(model, data)
trainer.save_checkpoint("ddp.ckpt")
found = trainer.validate(model, data)[0] | trainer.test(model, data)[0]
if trainer.is_global_zero:
    json.dump(found, open("found.json", "w"))
"""


def test_two_processes_give_the_metrics_of_one(pack, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    (tmp_path / "ddp.py").write_text(DDP)
    subprocess.run([sys.executable, "ddp.py", pack], cwd=tmp_path, check=True, timeout=100, capture_output=True)
    data = FlareDataModule(pack, "94", "joint", split="chronological")
    model = FlareModule.load_from_checkpoint(tmp_path / "ddp.ckpt")
    assert len(data.val_dataloader()) % 2, "the second process gets a repeated batch"
    alone = trainer().validate(model, data, verbose=False)[0] | trainer().test(model, data, verbose=False)[0]
    assert json.loads((tmp_path / "found.json").read_text()) == pytest.approx(alone, abs=1e-6)
