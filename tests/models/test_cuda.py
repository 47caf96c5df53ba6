import warnings

import numpy as np
import pytest
import torch

from flarebench.data import module as data_module
from flarebench.forecasting import Forecaster
from flarebench.runs.epochs import Record, run_epochs
from flarebench.runs.fit import build_module, load_data
from tests.helpers import SMALL, plan, read_csv, results, run

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("options", [["model=resnet18,stats,physical"], ["compile=true"]])
def test_a_gpu_sweep_forecasts_alike_on_the_cpu(options, pack, tmp_path):
    run("flarebench.train", f"data={pack}", f"out={tmp_path}", "seed=0,1", "precision=32", *SMALL, *options)
    for folder in results(tmp_path):
        assert torch.cuda.get_device_name() in (folder / "config.yaml").read_text()
        stored = read_csv(folder / "predictions.csv").set_index("id").score
        again = Forecaster.load(folder / "best.ckpt", device="cpu").forecast(pack).set_index("id").score
        np.testing.assert_allclose(again[stored.index], stored, atol=0.05, rtol=0.02)  # cuDNN uses TF32


@pytest.mark.parametrize("resident_share", [0.0, 0.5])
def test_a_step_does_not_wait_for_the_gpu(resident_share, pack, tmp_path, monkeypatch):
    from pytorch_lightning import Callback

    class Strict(Callback):
        steps = 0

        def on_train_batch_start(self, trainer, *_):
            torch.cuda.set_sync_debug_mode("error" if trainer.current_epoch else "default")

        def on_train_batch_end(self, *_):
            torch.cuda.set_sync_debug_mode("default")
            self.steps += 1

    monkeypatch.setattr(data_module, "RESIDENT_SHARE", resident_share)
    job, device, strict = plan(pack, tmp_path), torch.device("cuda"), Strict()
    data = load_data(job)
    data.serve(device)
    assert data.batches[np.array([0])].images.is_cuda == bool(resident_share)
    module, _ = build_module(job, data, device, bf16=True)
    with warnings.catch_warnings(action="ignore"):  # the debug mode calls itself a prototype
        run_epochs(module, data, 2, Record(tmp_path / "last.ckpt", False, lambda history: None), (strict,))
    assert strict.steps == 2 * len(data.train_dataloader())
