"""Each measurement gets a fresh process, so that no contender inherits another's tuning or caches."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass
class Bench:
    source: Path
    pack: Path
    work: Path
    labels: Path | None
    networks: list[str]
    samples: int

    def train(self, out, *overrides):
        return command("flarebench.train", f"data={self.pack}", f"out={self.work / out}", *overrides)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the peak resident memory of the largest process

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def command(module, *arguments, ok=True):
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        log.seek(0)
        assert (status == 0) == ok, log.read()
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e9)


def isolated(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started
