"""Getting the most from the device at hand."""

import ctypes
import platform
import re

import torch

from data_prep.plumbing.errors import InputError
from flarebench.training.gpus import usable_gpus

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def choose_device(name: str | None = None) -> torch.device:
    """The device that `name` gives, checked; without one, the first GPU if there is any."""
    if name is None:
        return torch.device("cuda" if usable_gpus() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"Unknown device '{name}'. Give cpu, cuda, or one GPU as in cuda:1.")
    device = torch.device(name)
    if device.type == "cuda":
        usable_gpus([device.index or 0])
    return device


def choose_precision(precision: str, device: torch.device) -> str:
    """`auto` means bf16 only where the hardware has it: emulated, it is slower than fp32. Older GPUs get fp16."""
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "16"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "32"


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def tune_process(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
        torch.backends.cudnn.benchmark = True
    elif platform.libc_ver()[0] == "glibc":
        # By default glibc returns large blocks to the kernel, and each step faults its activations in anew.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
