"""One attempt at a job: its lock, and a record of why it failed."""

from contextlib import suppress

from filelock import FileLock

from data_prep.plumbing.errors import InputError, explain_os_error
from data_prep.plumbing.parallel import cores
from flarebench.runs.job import Job


def train(job: Job, threads: int | None = None, wait: bool = True, device: str | None = None) -> None:
    """Finish `job` in this process. If another holds it, wait, or else raise `filelock.Timeout`."""
    from flarebench.runs.fit import fit

    folder = job.folder
    folder.path.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.lock, blocking=wait):  # the kernel frees it when its holder dies
        if not folder.finished:
            folder.error.unlink(missing_ok=True)
            try:
                fit(job, threads or cores(), device)
            except Exception as error:
                with suppress(OSError):
                    folder.error.write_text(cause(error), encoding="utf-8")
                raise
        tidy(job)


def tidy(job: Job) -> None:
    """Remove what only an unfinished run needs."""
    for path in (job.folder.last, *job.folder.path.glob(".*.partial")):
        path.unlink(missing_ok=True)


def cause(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and isinstance(error.__context__, OSError):
        error = error.__context__  # torch.save hides a full disk behind an error of its own
    if isinstance(error, OSError) and error.errno:
        return explain_os_error(error)
    text = next(iter(str(error).splitlines()), "")[:300]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
