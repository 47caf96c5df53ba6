import warnings

import numpy as np
import pytest
import pytorch_lightning as pl
import torch

from flarebench import FlareDataModule, FlareModule, Forecaster
from flarebench.data import datamodule
from flarebench.training.trainer import make_trainer
from tests.helpers import SMALL, read_csv, results, run

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize(
    ("options", "rounding"),
    [
        (["model=resnet18,stats,physical", "precision=32"], 0.05),  # cuDNN uses TF32
        (["precision=auto,16"], 0.15),
        (["compile=true"], 0.15),
    ],
)
def test_a_gpu_sweep_forecasts_alike_on_the_cpu(options, rounding, pack, tmp_path):
    run("flarebench.train", f"data={pack}", f"out={tmp_path}", "seed=0,1", *SMALL, *options)
    for folder in results(tmp_path):
        assert torch.cuda.get_device_name() in (folder / "config.yaml").read_text()
        stored = read_csv(folder / "predictions.csv").set_index("id").score
        again = Forecaster.load(folder / "best.ckpt", precision="32", device="cpu").forecast(pack).set_index("id").score
        np.testing.assert_allclose(again[stored.index], stored, atol=rounding, rtol=0.02)


class NoWaiting(pl.Callback):
    steps = 0

    def on_train_batch_start(self, trainer, *_):
        torch.cuda.set_sync_debug_mode("error" if trainer.current_epoch else "default")

    def on_train_batch_end(self, *_):
        torch.cuda.set_sync_debug_mode("default")
        self.steps += 1


@pytest.mark.parametrize("resident_share", [0.0, 0.5])
def test_a_step_does_not_wait_for_the_gpu(resident_share, pack, monkeypatch):
    monkeypatch.setattr(datamodule, "RESIDENT_SHARE", resident_share)
    data, strict = FlareDataModule(pack, "94", "m_vs_0"), NoWaiting()
    options = {"max_epochs": 2, "callbacks": [strict], "logger": False, "enable_checkpointing": False}
    with warnings.catch_warnings(action="ignore"):  # the debug mode calls itself a prototype
        trainer = make_trainer(torch.device("cuda"), "bf16", **options)
        trainer.fit(FlareModule("94", "m_vs_0", recipe={"image_size": 32}), data)
    assert data.dataset("train")[0].images.is_cuda == bool(resident_share)
    assert strict.steps == 2 * len(data.train_dataloader())
