"""A sweep's progress: one live view on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from data_prep.plumbing import terminal
from flarebench.runs.job import Job

LINE_EVERY_SECONDS = 30
MOST_SHOWN = 24


class View:
    def __init__(self, jobs: Sequence[Job], console: Console | None = None) -> None:
        self.failures: dict[Path, str] = {}
        self._total = len(jobs)
        self._left = {job.folder.path: job for job in jobs if not job.folder.finished}
        self._epochs = {path: job.folder.epochs_done() for path, job in self._left.items()}
        self._trained = 0  # epochs, since `_started`
        self._running: Sequence[tuple[str, Job]] = []
        self._started = self._printed = time.monotonic()
        self._console = console or Console(stderr=True, soft_wrap=True, markup=False, highlight=False)
        # No refresh thread and no redirection: workers are forked from this process.
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
            self.update([])
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def update(self, running: Sequence[tuple[str, Job]]) -> None:
        """`running` pairs each busy slot's name with its job."""
        self._running = running
        lines = [f"  {slot}: {job.name}, epoch {self._advance(job)}/{job.spec.epochs}" for slot, job in running]
        text = "\n".join([self._counts(), *lines[:MOST_SHOWN]])
        if self._console.is_terminal:
            self._live.update(Text(text, no_wrap=True, overflow="ellipsis"), refresh=True)
        elif time.monotonic() - self._printed > LINE_EVERY_SECONDS:
            self._print(text)

    def ended(self, job: Job, failure: str | None) -> None:
        self._advance(job)
        del self._left[job.folder.path]
        self._running = [pair for pair in self._running if pair[1] is not job]
        if failure:
            self.failures[job.folder.path] = failure
            self._print(f"FAILED {job.name}: {failure}")
        elif not self._console.is_terminal:
            self._print(f"finished {job.name} | {len(self._left)} to go{self._time_left()}")

    def _advance(self, job: Job) -> int:
        done = job.folder.epochs_done()
        self._trained += max(0, done - self._epochs[job.folder.path])
        self._epochs[job.folder.path] = done
        return done

    def _counts(self) -> str:
        failed, running, left = len(self.failures), len(self._running), len(self._left)
        counts = f"{self._total - left - failed} done, {running} running, {failed} failed, {left - running} waiting"
        return counts + self._time_left()

    def _time_left(self) -> str:
        if not (self._trained and self._left):
            return ""
        epochs = sum(job.spec.epochs - self._epochs[path] for path, job in self._left.items())
        seconds = (time.monotonic() - self._started) / self._trained * epochs
        return f", about {timedelta(seconds=round(seconds))} left"

    def _print(self, text: str) -> None:
        self._printed = time.monotonic()
        self._console.print(terminal.wrapped(text.splitlines(), sys.stderr))
