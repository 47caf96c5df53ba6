"""What a GPU needs of a training step, checked without one."""

import threading

import pytest
import torch
from pytorch_lightning import Callback
from torch._dynamo.testing import CompileCounter
from torch._dynamo.utils import counters
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from flarebench import FlareDataModule, FlareModule
from flarebench.data.batches import Batch, Batches
from flarebench.data.dataset import FlareDataset
from flarebench.data.prefetching import PrefetchingLoader
from flarebench.training import hardware
from flarebench.training.trainer import make_trainer, quiet_lightning

MODELS = [("94", "googlenet"), ("94+magnetogram+noaa", "test_resnet"), ("94+magnetogram+noaa", "blend")]


class CountCompilations(Callback):
    def __init__(self, compiler):
        self.compiler, self.by_epoch = compiler, []

    def on_train_epoch_end(self, *_):
        self.by_epoch.append(self.compiler.frame_count)


@pytest.mark.parametrize(("channels", "model"), MODELS[1:])
def test_the_step_compiles_whole_and_only_in_the_first_epoch(channels, model, noaa_pack):
    torch.compiler.reset()
    counters.clear()
    compiler, module = CompileCounter(), FlareModule(channels, "joint", model, {"image_size": 32})
    module.network.compile(backend=compiler)
    count = CountCompilations(compiler)
    with quiet_lightning():
        options = {"max_epochs": 3, "callbacks": [count], "logger": False, "enable_checkpointing": False}
        make_trainer(torch.device("cpu"), "bf16", **options).fit(module, FlareDataModule(noaa_pack, channels, "joint"))
    assert not counters["graph_break"]
    assert 2 <= count.by_epoch[0] == count.by_epoch[-1] <= 4  # training and validation, each with a short last batch


class RefuseHostTensors(TorchDispatchMode):
    """A copy from pageable memory waits for the GPU, and so does one back."""

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        tensors = [each for each in (*arguments, result) if isinstance(each, torch.Tensor) and each.ndim]
        assert all(each.is_cuda for each in tensors), operation
        return result


def on_fake_gpu(tensor):
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="cuda")


@pytest.mark.parametrize(("channels", "model"), MODELS)
def test_a_step_stays_on_the_gpu_and_reads_no_value(channels, model, noaa_pack):
    """Fake tensors have a device but no values, so whatever would wait for one raises."""
    real = next(iter(FlareDataModule(noaa_pack, channels, "m_plus").train_dataloader()))
    module, fake = FlareModule(channels, "m_plus", model, {"image_size": 64}), FakeTensorMode()
    with fake:
        batch = Batch(*map(on_fake_gpu, real[:-1]), real.id)
        for layer in module.modules():
            for tensors in (layer._parameters, layer._buffers):  # what `module.to` would move
                tensors.update({name: on_fake_gpu(each) for name, each in tensors.items() if each is not None})
    with fake, RefuseHostTensors(), torch.no_grad():
        loss = module.training_step(batch, 0)
        module.eval().validation_step(batch, 0)
    assert loss.is_cuda and loss.shape == ()


def test_prefetching_reads_the_same_batches_on_other_threads(pack, monkeypatch):
    dataset, readers, read = FlareDataModule(pack, "94", "joint").dataset("train"), set(), FlareDataset._read
    expected = [dataset[rows] for rows in Batches(len(dataset), 8, seed=3)]
    monkeypatch.setattr(FlareDataset, "_read", lambda *given: readers.add(threading.get_ident()) or read(*given))
    found = list(PrefetchingLoader(dataset, batch_size=None, sampler=Batches(len(dataset), 8, seed=3)))
    assert [batch.id for batch in found] == [batch.id for batch in expected]
    assert all(torch.equal(ours.images, theirs.images) for ours, theirs in zip(found, expected, strict=True))
    assert readers and threading.get_ident() not in readers


@pytest.mark.parametrize(("has_bf16", "precision"), [(True, "bf16"), (False, "16")])
def test_a_gpu_without_bf16_gets_fp16(has_bf16, precision, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    assert hardware.choose_precision("auto", torch.device("cuda")) == precision
