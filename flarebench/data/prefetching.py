"""Reading batches while a GPU computes."""

from collections.abc import Iterator

import torch
from torch.utils.data import DataLoader

from data_prep.plumbing.parallel import chunks_ahead
from flarebench.data.batches import Batch


class PrefetchingLoader(DataLoader[Batch]):
    """Threads read and pin the next batches. DataLoader's worker processes would copy each twice more."""

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        order = list(self.sampler)
        gpu = torch.cuda.current_device() if self.pin_memory else None

        def read(step: range) -> Batch:
            batch = self.dataset[order[step.start]]
            if gpu is None:
                return batch
            torch.cuda.set_device(gpu)  # a new thread would start CUDA on the first GPU too
            return batch.pinned()

        for _, batch in chunks_ahead(read, len(order), 1, threads=2):
            yield batch
