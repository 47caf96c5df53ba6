import io
import json
import os
import signal
import time

import pytest
from rich.console import Console

from flarebench.sweeps.pool import run_jobs
from flarebench.sweeps.slots import Slot
from flarebench.sweeps.summary import closing_table
from flarebench.sweeps.view import View
from tests.helpers import plan

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def note_device(job, threads, wait, device):
    """Seed 0 holds its device until the other three are done, which they can only be on the other device."""
    deadline = time.monotonic() + 30
    while job.spec.seed == 0 and len(list(job.folder.path.parent.glob("*/result.json"))) < 3:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    job.folder.result.write_text(json.dumps(device))


def test_a_free_slot_takes_the_next_job(pack, tmp_path):
    jobs, screen = [plan(pack, tmp_path, seed=seed) for seed in range(4)], io.StringIO()
    with View(jobs, Console(file=screen, force_terminal=True, width=120, _environ={})) as view:
        run_jobs(jobs, [Slot("cuda:4", 1), Slot("cuda:6", 1)], view, note_device)
    assert [json.loads(job.folder.result.read_text()) for job in jobs] == ["cuda:4", "cuda:6", "cuda:6", "cuda:6"]
    assert "cuda:4: m_vs_0 94 resnet18 (synthetic) seed0, epoch 0/2" in screen.getvalue()
    assert "4 done, 0 running, 0 failed, 0 waiting" in screen.getvalue()


def misbehave(job, threads, wait, device):
    if job.spec.seed == 0:
        raise MemoryError("cannot allocate")
    if job.spec.seed == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    if job.spec.seed == 3:
        job.folder.result.touch()


def test_failures_are_isolated_and_explained(pack, tmp_path):
    jobs = [plan(pack, tmp_path, seed=seed) for seed in range(4)]
    view = View(jobs)
    run_jobs(jobs, [Slot("cpu", 1)], view, misbehave)
    assert jobs[3].folder.finished and len(view.failures) == 3
    table = closing_table(jobs[:3], view.failures)
    for text in ("MemoryError: cannot allocate", "killed by SIGKILL", "code 0 and no result", str(jobs[0].folder.log)):
        assert text in table
