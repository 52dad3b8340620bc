"""Where networks run, and in what precision."""

import os

import torch

from ser.errors import SerError


def pick_device() -> torch.device:
    """`SER_DEVICE` if set, else a GPU if there is one."""
    # Unlike `is_available`, counting does not start CUDA, which would survive no fork.
    name = os.environ.get("SER_DEVICE") or ("cuda" if torch.cuda.device_count() else "cpu")
    kind, _, index = name.partition(":")
    gpus = [str(number) for number in range(torch.cuda.device_count())]
    if name != "cpu" and not (kind == "cuda" and (index or "0") in gpus):
        choices = ", ".join(["cpu", *(f"cuda:{number}" for number in gpus)])
        raise SerError(f"SER_DEVICE is {name!r}. This machine has: {choices}.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster here than float32. Emulating it is slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
