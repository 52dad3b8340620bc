"""Training steps as CUDA graphs. Launching these small kernels one by one outlasts running them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ser.compute.gpu_mode import uses_graphs

Step = Callable[..., Tensor]
"""Trains on a batch's tensors and returns the loss. No other value may vary between calls."""

_thread = threading.local()


@contextmanager
def on_device(step: Step, device: torch.device) -> Iterator[Step]:
    """Yield `step` for batches in main memory. With graphs, the block gets its own stream."""
    if not (device.type == "cuda" and uses_graphs()):
        yield lambda *batch: step(*(tensor.to(device) for tensor in batch))
        return
    with torch.cuda.device(device):
        # torch deals out 32 streams in a ring, and two fits at once must never get the same one.
        streams = vars(_thread).setdefault("streams", {})
        stream = streams[device] = streams.get(device) or torch.cuda.Stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        # The caller may keep what is yielded, so the graphs are held where they can be dropped.
        held = [replayed(step, device, torch.cuda.graph_pool_handle())]
        try:
            with torch.cuda.stream(stream):
                yield lambda *batch: held[0](*batch)
        finally:
            stream.synchronize()
            held.clear()
            torch.cuda.empty_cache()  # Only this returns the pool of dropped graphs to the GPU.


def replayed(step: Step, device: torch.device, pool: Any) -> Step:
    """The first batch of a shape warms the libraries up. The second is recorded for the rest."""
    inputs: dict[Any, list[Tensor]] = {}
    graphs: dict[Any, Callable[[], Tensor]] = {}

    def run(*batch: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in batch)
        if shapes not in inputs:
            inputs[shapes] = [tensor.to(device, copy=True) for tensor in batch]
            return step(*inputs[shapes])
        for target, tensor in zip(inputs[shapes], batch, strict=True):
            # Only a copy from pinned memory leaves the host free to go on.
            target.copy_(tensor.pin_memory() if target.is_cuda else tensor, non_blocking=True)
        if shapes not in graphs:
            graphs[shapes] = _record(pool, partial(step, *inputs[shapes]))
        return graphs[shapes]().clone()

    return run


def _record(pool: Any, step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    # torch.cuda.graph would stop every other fold's stream first.
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(pool, capture_error_mode="thread_local")
    try:
        loss = step()
    finally:
        graph.capture_end()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay
