"""With stand-ins for torch's answers: no GPU is needed."""

import warnings
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

from data_prep.plumbing.errors import InputError
from flarebench.sweeps.slots import Devices, make_slots
from tests.helpers import results, run


@pytest.fixture
def cards(monkeypatch):
    """The gigabytes of the GPUs that torch is to see, on a machine of 16 cores."""
    sizes = []
    monkeypatch.setattr("flarebench.sweeps.slots.cores", lambda: 16)
    monkeypatch.setattr(torch, "ones", lambda *_, **__: torch.zeros(1))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(sizes))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(sizes))
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda k: SimpleNamespace(total_memory=sizes[k] * 10**9))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return sizes


@pytest.mark.parametrize(
    ("sizes", "devices", "expected", "threads"),
    [
        ([10], Devices(), "0", 16),
        ([80, 2], Devices(), "0 1 0 0 0", 3),
        ([80, 80, 80], Devices(2, 2), "0 1 0 1", 4),
        ([2, 80], Devices([1]), "1 1 1 1", 4),
        ([80], Devices(0), "cpu cpu", 8),
        ([], Devices(None, 4), "cpu cpu cpu cpu", 4),
    ],
)
def test_slots_follow_each_cards_memory_and_share_the_cores(sizes, devices, expected, threads, cards):
    cards += sizes
    slots = make_slots(devices)
    assert [slot.device.removeprefix("cuda:") for slot in slots] == expected.split()
    assert {slot.threads for slot in slots} == {threads}


def test_a_gpu_that_cannot_be_used_is_one_error_with_the_cause(cards, monkeypatch):
    cards.append(16)
    with pytest.raises(InputError, match="among the 1 visible GPUs"):
        make_slots(Devices(4))
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("CUDA error: no kernel image is available")))
    with pytest.raises(InputError, match=r"no kernel image.*pip install"):
        make_slots(Devices())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is too old", stacklevel=1))
    with pytest.raises(InputError, match=r"driver is too old.*pip install"):
        make_slots(Devices())


@pytest.mark.parametrize("launcher", ["local", "basic"])
def test_a_gpu_job_never_trains_on_the_cpu_unless_told_to(launcher, pack, tmp_path):
    arguments = ["flarebench.train", f"data={pack}", "model=stats", f"hydra/launcher={launcher}", "wandb.mode=disabled"]
    absent = {"CUDA_VISIBLE_DEVICES": "99"}
    assert "No GPU can be used" in run(*arguments, cwd=tmp_path, env=absent, ok=False).stderr and not results(tmp_path)
    assert "finished on cpu" in run(*arguments, "gpus=0", cwd=tmp_path, env=absent).stdout
