"""What a piece of parallel work is, and from that where it runs and on how many workers."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ser.compute import parallel
from ser.compute.cluster import cluster_address, on_cluster
from ser.compute.gpu_mode import uses_graphs
from ser.compute.parallel import Pool, Submit, done, processes, worker_count
from ser.compute.torch_internals import use_one_core

GPU_PROCESSES, GPU_STREAMS = 4, 16
GPU_BYTES = 3 * 10**9
"""An allowance for one fit's activations and graphs."""


@dataclass(frozen=True)
class Work:
    """Whether `torch` does all of an item's work, some or none; and the bytes that it needs."""

    torch: Literal["all", "some", "none"]
    memory: int = 0
    fits: int = 0
    """The number of fits. With none, the items are clips, which a thread-safe function takes."""

    @classmethod
    def on_clips(cls, *, network: bool) -> "Work":
        return cls("some" if network else "none")

    def __call__(self, job: Callable[[Any], Any]) -> AbstractContextManager[tuple[Submit, int]]:
        return self.pool()(partial(_on_one_core, job) if self.fits else job)

    def pool(self) -> Pool:
        if cluster_address():
            return partial(on_cluster, networks=self.torch != "none", memory=self.memory)
        if not self.fits:
            return parallel.threads
        import psutil

        most = min(self.fits, _room(psutil.virtual_memory().available, self.memory))
        if self.torch == "none" or not (on_gpu := _free_gpu_memory()):
            return partial(processes, workers=min(most, worker_count()))
        most = min(most, _room(on_gpu, GPU_BYTES + self.memory // 2))
        if self.torch == "all" and uses_graphs():
            from ser.compute.gpu_streams import streams

            return partial(streams, workers=min(most, worker_count(GPU_STREAMS), GPU_STREAMS))
        # CUDA survives no fork. So each process has its own copy of the inputs, and fewer fit.
        workers = min(max(1, most * 3 // 4), worker_count(), GPU_PROCESSES)
        return partial(processes, workers=workers, start_method="spawn")


def portable(path: Path) -> Path | np.ndarray:
    """A file as workers can read it: its path, or its bytes if they share no disk with us."""
    return np.asarray(np.memmap(path, mode="r")) if cluster_address() else path


def map_files[Result](
    function: Callable[[Iterable[tuple[Any, Any]]], Iterator[Result]],
    sources: Iterable[Any],
    work: Work,
) -> Iterator[Result]:
    """Run a `function` that yields a result for each `(source, content)`, on threads of its own.

    The content is the source itself. But if the sources are several paths, a cluster's workers get
    a file each, and the content is an open copy.
    """
    paths = list(sources) if cluster_address() else []
    if len(paths) < 2 or not all(isinstance(path, Path) for path in paths):
        return function((source, source) for source in paths or sources)

    def sent(path: Path) -> Any:
        try:
            return path, portable(path)
        except (OSError, ValueError):  # Reading it here says what is wrong.
            return done(next(function([(path, path)])))

    def on_copy(file: tuple[Path, Any]) -> Result:
        with tempfile.TemporaryFile() as copy:
            file[1].tofile(copy)
            return next(function([(file[0], copy)]))

    return parallel.parallel_map(on_copy, map(sent, paths), work)


def _on_one_core(job: Callable[[Any], Any], fold: Any) -> Any:
    """One thread a fold, so that results do not depend on the number of cores."""
    from threadpoolctl import threadpool_limits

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
