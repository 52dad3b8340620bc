"""The choice between plain training on a GPU, and CUDA graphs on streams."""

import os

from ser.errors import SerError


def uses_graphs() -> bool:
    setting = os.environ.get("SER_GPU_TRAINING", "").strip().lower() or "eager"
    if setting not in ("eager", "graphs"):
        raise SerError(f"SER_GPU_TRAINING is {setting!r}. Set it to eager or graphs.")
    return setting == "graphs"
