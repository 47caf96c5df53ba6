import io
import json
import os
import signal
import time

import pytest
from rich.console import Console

from data_prep.plumbing.errors import InputError
from flarebench.sweeps.pool import run_jobs
from flarebench.sweeps.slots import make_slots
from flarebench.sweeps.summary import closing_table
from flarebench.sweeps.view import View
from tests.helpers import plan

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.mark.parametrize(
    ("visible", "gpus", "per_device", "expected"),
    [("3,GPU-ab", None, 2, ["3", "GPU-ab"] * 2), ("3,5,7", 2, 1, ["3", "5"]), ("3,5,7", [2], 1, ["7"]),
     ("3,5", 0, 2, [None, None]), ("", None, 1, [None]), ("-1", None, 1, [None])],
)  # fmt: skip
def test_slots_honour_visible_devices(visible, gpus, per_device, expected, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    slots = make_slots(gpus, per_device)
    assert [slot.gpu for slot in slots] == expected
    assert sum(slot.threads for slot in slots) <= max(os.cpu_count(), len(slots))
    with pytest.raises(InputError, match="visible GPUs"):
        make_slots(4)


def note_device(job, threads, wait):
    """Seed 0 holds its device until the other three are done, which they can only be on the other device."""
    deadline = time.monotonic() + 30
    while job.spec.seed == 0 and len(list(job.folder.path.parent.glob("*/result.json"))) < 3:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    job.folder.result.write_text(json.dumps(os.environ["CUDA_VISIBLE_DEVICES"]))


def test_a_free_slot_takes_the_next_job(pack, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    jobs, screen = [plan(pack, tmp_path, seed=seed) for seed in range(4)], io.StringIO()
    with View(jobs, Console(file=screen, force_terminal=True, width=120, _environ={})) as view:
        run_jobs(jobs, make_slots(None, 1), view, note_device)
    assert [json.loads(job.folder.result.read_text()) for job in jobs] == ["4", "6", "6", "6"]
    assert "gpu 4: m_vs_0 94 resnet18 (synthetic) seed0, epoch 0/2" in screen.getvalue()
    assert "4 done, 0 running, 0 failed, 0 waiting" in screen.getvalue()


def misbehave(job, threads, wait):
    if job.spec.seed == 0:
        raise MemoryError("cannot allocate")
    if job.spec.seed == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    if job.spec.seed == 3:
        job.folder.result.touch()


def test_failures_are_isolated_and_explained(pack, tmp_path):
    jobs = [plan(pack, tmp_path, seed=seed) for seed in range(4)]
    view = View(jobs)
    run_jobs(jobs, make_slots(0, 1), view, misbehave)
    assert jobs[3].folder.finished and len(view.failures) == 3
    table = closing_table(jobs[:3], view.failures)
    for text in ("MemoryError: cannot allocate", "killed by SIGKILL", "code 0 and no result", str(jobs[0].folder.log)):
        assert text in table
