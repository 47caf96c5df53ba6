"""Which GPUs torch can really use. Where one is there but unusable, nothing falls back to the CPU unnoticed."""

import os
import warnings
from pathlib import Path

from data_prep.plumbing.errors import InputError

DRIVERS = (Path("/dev/nvidiactl"),)
ADVICE = (
    "Install a build of torch for this card and driver (see pytorch.org), such as: pip install --force-reinstall "
    "torch torchvision --index-url https://download.pytorch.org/whl/cu126\n"
    "To use the CPU, give gpus=0 when training, or --device cpu when forecasting."
)


def usable_gpus(wanted: list[int] | None = None) -> dict[int, int]:
    """The bytes of memory of each wanted GPU, or of all, by index. This starts CUDA."""
    import torch

    with warnings.catch_warnings(record=True, action="always") as complaints:
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if count == 0 and (wanted or _machine_has_gpu()):
        cause = str(complaints[0].message).split(". ")[0] if complaints else f"torch {torch.__version__} finds none"
        raise InputError(f"No GPU can be used: {cause}. {ADVICE}")
    if wanted and max(wanted) >= count:
        raise InputError(
            f"GPU {max(wanted)} is not among the {count} visible GPUs. Give a count, or a list like [0,2]."
        )
    memory = {}
    for index in wanted or range(count):
        try:
            with warnings.catch_warnings(action="ignore"):
                torch.ones(1, device=f"cuda:{index}").sum().item()  # fails if torch lacks kernels for the card
        except RuntimeError as error:
            raise InputError(f"GPU {index} can't be used: {str(error).splitlines()[0]}. {ADVICE}") from None
        memory[index] = torch.cuda.get_device_properties(index).total_memory
    return memory


def _machine_has_gpu() -> bool:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return any(driver.exists() for driver in DRIVERS)
    return visible.strip() not in ("", "NoDevFiles") and not visible.strip().startswith("-")
