"""Threads that work ahead of a loop, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
MAX_THREADS = 8


def cores() -> int:
    """The cores that this process may use, which Slurm or the user may set below the machine's."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")]
    return max(1, min([available, *(int(limit) for limit in limits if limit.isdigit())]))


def chunks_ahead(
    work: Callable[[range], T], count: int, size: int, threads: int | None = None
) -> Iterator[tuple[range, T]]:
    """Yield `work(rows)` for consecutive chunks of `range(count)`, in order."""
    threads = threads or min(cores(), MAX_THREADS)
    ahead: deque[tuple[range, Future[T]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for first in range(0, count, size):
                rows = range(first, min(first + size, count))
                ahead.append((rows, pool.submit(work, rows)))
                if len(ahead) > 2 * threads:
                    rows, oldest = ahead.popleft()
                    yield rows, oldest.result()
            yield from ((rows, future.result()) for rows, future in ahead)
        finally:
            pool.shutdown(cancel_futures=True)  # so that an interrupt doesn't wait for work that hasn't begun
