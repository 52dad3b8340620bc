"""Where a stage's folds run, and how many at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import psutil
from threadpoolctl import threadpool_limits

from ser.cluster import cluster_or
from ser.parallel import Pool, processes, use_one_core, worker_count

GPU_PROCESSES, GPU_STREAMS = 4, 16


@dataclass(frozen=True)
class Work:
    """Whether `torch` does all of a fit, some or none; and the bytes of memory that it needs."""

    torch: Literal["all", "some", "none"]
    memory: int = 0

    def pool(self, folds: int) -> Pool:
        return cluster_or(self._local_pool(folds), networks=self.torch != "none")

    def _local_pool(self, folds: int) -> Pool:
        most = min(folds, max(1, psutil.virtual_memory().available // max(1, self.memory)))
        if self.torch == "none" or not _has_gpu():
            return partial(processes, workers=min(most, worker_count()))
        if self.torch == "all":
            from ser.turns import in_turns

            return partial(in_turns, workers=min(most, worker_count(GPU_STREAMS)))
        # CUDA survives no fork, and each process holds GPU memory.
        workers = min(most, worker_count(), GPU_PROCESSES)
        return partial(processes, workers=workers, start_method="spawn")


def on_one_core(job: Callable[[Any], Any], fold: Any) -> Any:
    """One thread a fold, so that results do not depend on the number of cores."""
    use_one_core()
    with threadpool_limits(1):
        return job(fold)


def _has_gpu() -> bool:
    from ser.device import pick_device

    return pick_device().type == "cuda"
