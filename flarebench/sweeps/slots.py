"""Where jobs can run on this machine."""

import itertools
import os
import shutil
import subprocess
from dataclasses import dataclass

from data_prep.plumbing.errors import InputError
from data_prep.plumbing.parallel import cores
from flarebench.models.settings import check_range

CORES_PER_CPU_JOB = 8
JOBS_PER_GPU = 4  # at batch 16, one job leaves a GPU mostly idle
MIB_PER_GPU_JOB = 10_000


@dataclass(frozen=True)
class Slot:
    gpu: str | None  # as CUDA_VISIBLE_DEVICES names it
    threads: int

    def __str__(self) -> str:
        return "cpu" if self.gpu is None else f"gpu {self.gpu[:12]}"


def make_slots(gpus: int | list[int] | None = None, jobs_per_device: int | None = None) -> list[Slot]:
    """`gpus` is a count or a list of positions among the visible GPUs; 0 means the CPU.

    Slots don't depend on how many jobs there are, so a run gives the same scores alone and in a sweep.
    """
    memory = _gpu_memory() if gpus != 0 else []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(memory))))).split(",")
    visible = list(itertools.takewhile(lambda name: name and name[0] != "-", map(str.strip, listed)))
    wanted = range(len(visible)) if gpus is None else range(gpus) if isinstance(gpus, int) and gpus >= 0 else gpus
    if not isinstance(wanted, range | list) or any(k not in range(len(visible)) for k in wanted):
        raise InputError(
            f"gpus={gpus} doesn't fit the {len(visible)} visible GPUs. "
            "Give a count (0 for the CPU) or a list like [0,2]."
        )
    devices: list[str | None] = [visible[k] for k in wanted] or [None]
    if jobs_per_device is None:
        fit_in_memory = min(JOBS_PER_GPU, min(memory, default=0) // MIB_PER_GPU_JOB, cores() // len(devices))
        jobs_per_device = max(1, fit_in_memory if wanted else cores() // CORES_PER_CPU_JOB)
    check_range("jobs_per_device", jobs_per_device, 1, 256, whole=True)
    threads = max(1, cores() // (len(devices) * jobs_per_device))
    return [Slot(gpu, threads) for _ in range(jobs_per_device) for gpu in devices]


def _gpu_memory() -> list[int]:
    """MiB of each GPU. Asks the driver's tool: starting CUDA here would break it in forked workers."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    reply = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if reply.returncode else [int(v) if v.isdigit() else 0 for v in reply.stdout.split()]
