"""Running jobs in the command's own process, for a debugger."""

import traceback
from collections.abc import Sequence
from dataclasses import replace

from flarebench.runs.attempt import cause, train
from flarebench.runs.job import Job
from flarebench.sweeps.slots import Devices, make_slots
from flarebench.sweeps.view import View


def run_inline(jobs: Sequence[Job], devices: Devices, view: View) -> None:
    slots = make_slots(replace(devices, jobs_per_device=1))
    for job in jobs:
        try:
            train(job, slots[0].threads, device=slots[0].device)
        except Exception as error:
            job.folder.log.write_text(traceback.format_exc(), encoding="utf-8")
            view.ended(job, cause(error))
        else:
            view.ended(job, None)
