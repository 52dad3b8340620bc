"""A program with settings of its own that uses ser: `python -m tests.host_program ROOT CLIP...`."""

import gc
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.linalg  # noqa: F401  (it has a BLAS of its own)
import torch

with mock.patch.dict(os.environ):
    from threadpoolctl import ThreadpoolController

import ser
from ser.compute.parallel import parallel_map
from ser.compute.torch_internals import use_one_core

LIBRARIES = ThreadpoolController()


def thread_counts(_=None):
    return {
        "torch": torch.__config__.parallel_info(),  # Intra-op, inter-op, OpenMP and MKL
        "libraries": [library.num_threads for library in LIBRARIES.lib_controllers],
    }


def settings():
    with ThreadPoolExecutor(1) as pool:
        in_a_new_thread = pool.submit(thread_counts).result()
    return {
        "threads": thread_counts(),
        "a new thread's": in_a_new_thread,
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "cudnn": torch.backends.cudnn.deterministic,
        "random": (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        "torch's random": torch.get_rng_state().tolist(),
    }


def check(moment):
    changed = [name for name, value in settings().items() if value != BEFORE[name]]
    assert not changed, f"{moment} changed {changed}"


def counts_in_a_worker(_):
    use_one_core()
    return thread_counts()["torch"]


root, *clips = sys.argv[1:]
torch.set_num_threads(3)
LIBRARIES.limit(limits=3, user_api="blas")
BEFORE = settings()
for system in ("best", "baseline", "fusion", "scbamm"):
    model = ser.load(Path(root, system))
    check(f"Loading {system}")
    model.predict(clips[0])
    check(f"One clip through {system}")
    stream = model.stream(clips)
    next(stream)
    check(f"An open stream of {system}")
    with ThreadPoolExecutor(2) as hosts:
        list(hosts.map(model.predict, [clips[:2], clips[2:]]))
    del stream
    check(f"Threads and an abandoned stream of {system}")

(workers,) = parallel_map(counts_in_a_worker, [None])
assert "at::get_num_threads() : 1" in workers and "mkl_get_max_threads() : 3" not in workers
