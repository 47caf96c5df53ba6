"""Where jobs can run on this machine."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from data_prep.plumbing.errors import InputError, check_range
from data_prep.plumbing.parallel import cores
from flarebench.training.gpus import usable_gpus

CORES_PER_CPU_JOB = 8
JOBS_PER_GPU = 4  # at batch 16, one job leaves a GPU mostly idle
BYTES_PER_GPU_JOB = 10**10


@dataclass(frozen=True)
class Devices:
    """`gpus` is a count or a list of positions among the visible GPUs; 0 means the CPU, and None all that there are."""

    gpus: int | list[int] | None = None
    jobs_per_device: int | None = None

    def __post_init__(self) -> None:
        numbers = self.gpus if isinstance(self.gpus, list) else [self.gpus or 0]
        if not all(type(number) is int and number >= 0 for number in numbers):
            raise InputError(f"gpus={self.gpus} is neither a count (0 for the CPU) nor a list like [0,2].")
        if self.jobs_per_device is not None:
            check_range("jobs_per_device", self.jobs_per_device, 1, 256, whole=True)

    @property
    def wanted(self) -> list[int] | None:
        return list(range(self.gpus)) if isinstance(self.gpus, int) else self.gpus


@dataclass(frozen=True)
class Slot:
    device: str  # as torch names it
    threads: int


def make_slots(devices: Devices, call: Callable[..., Any] = operator.call) -> list[Slot]:
    """`call` asks torch for the GPUs, in whichever process may start CUDA.

    Slots don't depend on how many jobs there are, so a run gives the same scores alone and in a sweep.
    """
    memory: dict[int, int] = {} if devices.wanted == [] else call(usable_gpus, devices.wanted)
    if memory:
        most = min(JOBS_PER_GPU, cores() // len(memory))
        jobs = {f"cuda:{index}": min(most, size // BYTES_PER_GPU_JOB) for index, size in memory.items()}
    else:
        jobs = {"cpu": cores() // CORES_PER_CPU_JOB}
    jobs = {device: devices.jobs_per_device or max(1, count) for device, count in jobs.items()}
    threads = max(1, cores() // sum(jobs.values()))
    # Every device gets its first job before any gets its second.
    return [Slot(device, threads) for turn in range(max(jobs.values())) for device in jobs if turn < jobs[device]]
