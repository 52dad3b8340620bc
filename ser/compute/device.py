"""Where networks run, and in what precision."""

import os
import sys
import threading
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np
import torch

from ser.compute.torch_internals import cpu_has_bfloat16, cpu_has_onednn
from ser.errors import SerError

_choosing, _launching = threading.Lock(), threading.Lock()


def pick_device() -> torch.device:
    """`SER_DEVICE` if set, else the first GPU that works, else the CPU.

    Trying a GPU starts CUDA, which survives no fork. A forked worker inherits the choice, so only
    work on the CPU may fork after this.
    """
    with _choosing:
        return _choose(os.environ.get("SER_DEVICE", "").strip(), torch.cuda.device_count())


def tensor(values: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.require(values, np.float32, "W")).to(pick_device())


def one_at_a_time(device: torch.device) -> AbstractContextManager[object]:
    """Threads take turns to queue work on a GPU, which then holds one batch's activations."""
    return nullcontext() if device.type == "cpu" else _launching


def on_host(results: Iterable[torch.Tensor]) -> list[np.ndarray]:
    """Copy each result as it is made, and wait for a GPU only once, after the last."""
    copies, gpus = [], set()
    for result in results:
        copies.append(result.to("cpu", non_blocking=result.is_cuda))
        if result.is_cuda:
            gpus.add(result.device)
    for gpu in gpus:
        torch.cuda.current_stream(gpu).record_event().synchronize()
    # A GPU's copies are in pinned memory, which is scarce and so is not handed out.
    return [copy.numpy().copy() if gpus else copy.numpy() for copy in copies]


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster here than float32. Emulating it is slower."""
    if device.type == "cuda":
        # torch's own check asks the thread's current GPU, whichever one is meant.
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and cpu_has_bfloat16()


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and cpu_has_onednn()


@cache
def _choose(setting: str, count: int) -> torch.device:
    gpus = [f"cuda:{number}" for number in range(count)]
    if setting == "mps" and torch.backends.mps.is_available():
        print("Using Apple's GPU, on which ser has never been tried.", file=sys.stderr)
        return torch.device("mps")
    if setting == "cpu" or not (setting or gpus):
        return torch.device("cpu")
    wanted = [gpu for gpu in gpus if setting in ("", "cuda", gpu)]
    if not wanted:
        raise SerError(f"SER_DEVICE is {setting!r}. This machine has: {', '.join(['cpu', *gpus])}.")
    if torch.cuda.is_initialized():  # The program that loaded ser has chosen a GPU.
        wanted.sort(key=lambda gpu: gpu != f"cuda:{torch.cuda.current_device()}")
    chosen, faults = "cpu", []
    for gpu in wanted:
        if not (fault := _fault(torch.device(gpu))):
            chosen = gpu
            break
        faults.append(f"{gpu} ({fault})")
    if setting and chosen == "cpu":
        raise SerError(
            f"SER_DEVICE is {setting!r}, but torch cannot use {' or '.join(faults)}. Set it to "
            "cpu, or free the GPU's memory, or install a driver and a torch that suit the card."
        )
    if faults:
        place = "the CPU" if chosen == "cpu" else chosen
        print(f"Using {place}, as torch cannot use {' or '.join(faults)}.", file=sys.stderr)
    return torch.device(chosen)


def _fault(gpu: torch.device) -> str:
    """Why a GPU cannot compute, if so. torch counts it even with too old a driver or card."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Its warnings repeat the error at length.
            square = torch.ones(8, 8, device=gpu)
            (square @ square).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        first_line = str(error).strip().partition("\n")[0]
        return first_line.partition(". ")[0].rstrip(".") or type(error).__name__
    return ""
