"""Running jobs on this machine's slots, each in a process of its own.

A process per job keeps memory flat and a crash contained. Forking it after the imports makes that cheap.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from filelock import Timeout

from data_prep.plumbing.imports import lasting_imports
from flarebench.runs.attempt import cause, tidy, train
from flarebench.runs.job import Job
from flarebench.sweeps.slots import Devices, Slot, make_slots
from flarebench.sweeps.view import View
from flarebench.training.tracking import import_wandb

BUSY = 75  # exit code: another sweep holds the run
RETRY_SECONDS = 1.0
SECONDS_TO_SAVE = 10.0
Work = Callable[[Job, int, bool, str], None]
CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


class Worker(NamedTuple):
    job: Job
    process: BaseProcess
    messages: Connection


def run_in_pool(jobs: Sequence[Job], devices: Devices, view: View) -> None:
    _preload(jobs)
    run_jobs(jobs, make_slots(devices, _in_a_child), view)


def run_jobs(jobs: Sequence[Job], slots: Sequence[Slot], view: View, work: Work = train) -> None:
    """A free slot takes the next job. Outcomes go to `view`."""
    waiting = deque((0.0, job) for job in jobs)  # with the earliest time to start
    workers: dict[int, Worker] = {}
    try:
        while waiting or workers:
            for index, slot in enumerate(slots):
                if index not in workers and waiting and waiting[0][0] <= time.monotonic():
                    workers[index] = _start(waiting.popleft()[1], slot, work)
            ended = wait([worker.process.sentinel for worker in workers.values()], timeout=0.25)
            for index, worker in list(workers.items()):
                if worker.process.sentinel in ended:
                    failure = _collect(workers.pop(index))
                    if worker.process.exitcode == BUSY:
                        waiting.append((time.monotonic() + RETRY_SECONDS, worker.job))
                    else:
                        view.ended(worker.job, failure)
            view.update([(slots[index].device, worker.job) for index, worker in sorted(workers.items())])
    finally:
        _stop([worker.process for worker in workers.values()])


def _stop(processes: Sequence[BaseProcess]) -> None:
    """Give jobs a moment to save. After that they can be killed, as files are replaced whole."""
    deadline = time.monotonic() + SECONDS_TO_SAVE
    try:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(max(0, deadline - time.monotonic()))
    finally:
        for process in processes:
            process.kill()
            process.join()


def _preload(jobs: Sequence[Job]) -> None:
    with lasting_imports():
        importlib.import_module("flarebench.runs.fit")
        if any(job.spec.model.is_cnn for job in jobs):
            importlib.import_module("flarebench.networks.cnn")
        if any(job.wandb.mode != "disabled" for job in jobs):
            with suppress(Exception):  # the job notes it and goes on
                import_wandb()


def _in_a_child(function: Callable[..., Any], *arguments: Any) -> Any:
    """Starting CUDA in this process would break it in the workers that are forked from it."""
    with ProcessPoolExecutor(1, CONTEXT) as child:
        return child.submit(function, *arguments).result()


def _start(job: Job, slot: Slot, work: Work) -> Worker:
    receiver, sender = CONTEXT.Pipe(duplex=False)
    process = CONTEXT.Process(target=_work, args=(job, slot, work, sender, os.getpid()), daemon=True)
    with sender:
        process.start()
    return Worker(job, process, receiver)


def _work(job: Job, slot: Slot, work: Work, messages: Connection, launcher: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the launcher's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with, args=(launcher,), daemon=True).start()
    try:
        job.folder.path.mkdir(parents=True, exist_ok=True)
        with job.folder.log.open("a") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        work(job, slot.threads, False, slot.device)
    except Timeout:
        sys.exit(BUSY)
    except Exception as error:
        messages.send(cause(error))  # not through a file: the disk may be full
        with suppress(OSError):
            traceback.print_exc()
        os._exit(1)


def _exit_with(launcher: int) -> None:
    while os.getppid() == launcher:
        time.sleep(0.1)
    os._exit(1)


def _collect(worker: Worker) -> str | None:
    """Why the job failed, or None. Only `result.json` says that it didn't."""
    worker.process.join()
    with worker.messages, suppress(EOFError):
        if not worker.job.folder.finished and worker.messages.poll():
            return str(worker.messages.recv())
    if worker.job.folder.finished:
        tidy(worker.job)  # in case it was killed in its last moment
        return None
    code = worker.process.exitcode or 0
    if code >= 0:
        return f"exited with code {code} and no result"
    name = signal.Signals(-code).name
    return f"killed by {name}" + (" (out of memory? lower jobs_per_device)" if name == "SIGKILL" else "")
