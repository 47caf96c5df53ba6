"""What a run computes on. It goes into `config.yaml`, from which a resumed run takes what affects its rounding."""

import os
import platform
from dataclasses import asdict, dataclass
from importlib.metadata import version

import torch
import yaml

from data_prep.plumbing.files import write_text
from flarebench.runs.job import Job
from flarebench.training import hardware

PACKAGES = ("flarebench", "torch", "pytorch-lightning", "timm", "numpy")
VERSIONS = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


@dataclass
class Machine:
    device: torch.device
    precision: str
    threads: int

    @property
    def name(self) -> str:
        return hardware.device_name(self.device)


def claim_machine(job: Job, threads: int, device: str | None) -> Machine:
    """Set this process up for `job`, and write its `config.yaml`."""
    chosen = hardware.choose_device(device)
    hardware.tune_process(chosen)
    precision = "32" if job.spec.model.linear else hardware.choose_precision(job.spec.precision, chosen)
    machine = Machine(chosen, precision, threads)
    if job.folder.last.exists() and job.folder.config.exists():
        _go_on_as_begun(machine, job)
    torch.set_num_threads(machine.threads)

    used = {"device": machine.name, "precision": machine.precision, "threads": machine.threads}
    config = asdict(job.spec) | {
        "data": str(job.data),
        "init_from": job.init_from and str(job.init_from),
        "compile": job.compile,
        "wandb": asdict(job.wandb),
        "logger": job.logger,
        "group": job.group,
        "synthetic": job.synthetic,
        "used": used | {"versions": VERSIONS},
    }
    write_text(job.folder.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
    return machine


def _go_on_as_begun(machine: Machine, job: Job) -> None:
    try:
        used = yaml.safe_load(job.folder.config.read_bytes())["used"]
        machine.precision, threads = used["precision"], used["threads"]
    except (yaml.YAMLError, KeyError, TypeError):
        raise job.folder.damaged(job.folder.config) from None
    if threads <= (os.cpu_count() or 1):
        machine.threads = threads
