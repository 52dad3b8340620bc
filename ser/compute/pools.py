"""Where a stage's folds run, and how many at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import psutil
from threadpoolctl import threadpool_limits

from ser.compute.cluster import cluster_address, on_cluster
from ser.compute.parallel import Pool, processes, worker_count
from ser.compute.torch_internals import use_one_core

GPU_PROCESSES, GPU_STREAMS = 4, 16
GPU_BYTES = 3 * 10**9
"""An allowance for one fit's activations and graphs."""


@dataclass(frozen=True)
class Work:
    """Whether `torch` does all of a fit, some or none; and the bytes of memory that it needs."""

    torch: Literal["all", "some", "none"]
    memory: int = 0

    def pool(self, folds: int) -> Pool:
        if cluster_address():
            return partial(on_cluster, networks=self.torch != "none", memory=self.memory)
        most = min(folds, _room(psutil.virtual_memory().available, self.memory))
        if self.torch == "none" or not (on_gpu := _free_gpu_memory()):
            return partial(processes, workers=min(most, worker_count()))
        most = min(most, _room(on_gpu, GPU_BYTES + self.memory // 2))
        if self.torch == "all":
            from ser.compute.gpu_streams import in_turns

            return partial(in_turns, workers=min(most, worker_count(GPU_STREAMS), GPU_STREAMS))
        # CUDA survives no fork. So each process has its own copy of the inputs, and fewer fit.
        workers = min(max(1, most * 3 // 4), worker_count(), GPU_PROCESSES)
        return partial(processes, workers=workers, start_method="spawn")


def on_one_core(job: Callable[[Any], Any], fold: Any) -> Any:
    """One thread a fold, so that results do not depend on the number of cores."""
    use_one_core()
    with threadpool_limits(1):
        return job(fold)


def _room(free: int, each: int) -> int:
    return max(1, free // max(1, each))


def _free_gpu_memory() -> int:
    import torch

    from ser.compute.device import pick_device

    device = pick_device()
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
