"""The pool for fits that share one GPU.

Processes would share it by time slices, whereas one process's streams run at once. So fits run on
threads, of which one holds the host at a time: it queues an epoch, and lets the others queue theirs
while it waits. Each keeps its own random numbers, so a fit gives the result that it would alone.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from ser.compute.device import pick_device

_host = threading.Lock()
_fit = threading.local()


@contextmanager
def streams(
    function: Callable[[Any], Any], workers: int
) -> Iterator[tuple[Callable[[Any], Future[Any]], int]]:
    closed = threading.Event()

    def run(item: Any) -> Any:
        _fit.closed = closed
        with _host:
            for generator in _gpu_generators():
                generator.graphsafe_set_state(generator.clone_state())
            return function(item)

    executor = ThreadPoolExecutor(workers)
    try:
        yield lambda item: executor.submit(run, item), workers
    finally:
        closed.set()
        executor.shutdown(cancel_futures=True)


def wait_for(device: torch.device) -> None:
    """Wait until this thread's stream is done, while other fits use the host."""
    if not hasattr(_fit, "closed"):
        return
    done = torch.cuda.current_stream(device).record_event() if device.type == "cuda" else None
    on_host = torch.get_rng_state()
    on_gpus = [generator.graphsafe_get_state() for generator in _gpu_generators()]
    _host.release()
    try:
        _wait(done)
    finally:
        _host.acquire()
    torch.set_rng_state(on_host)
    for generator, state in zip(_gpu_generators(), on_gpus, strict=True):
        generator.graphsafe_set_state(state)
    if _fit.closed.is_set():
        raise CancelledError


def _wait(done: Any) -> None:
    if done:
        done.synchronize()


def _gpu_generators() -> tuple[torch.Generator, ...]:
    device = pick_device()
    return (torch.cuda.default_generators[device.index],) if device.type == "cuda" else ()
