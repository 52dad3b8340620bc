"""The pool that runs on the Ray cluster in `SER_CLUSTER`."""

import logging
import os
import shutil
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ser.compute.parallel import Submit
from ser.errors import SerError

RETRIES = 5
CONNECT_SECONDS = 10
GPU_SHARE = 0.25
BYTECODE = shutil.ignore_patterns("__pycache__")


def cluster_address() -> str:
    return os.environ.get("SER_CLUSTER", "").strip()


@contextmanager
def on_cluster(
    function: Callable[[Any], Any], networks: bool, memory: int = 0
) -> Iterator[tuple[Submit, int]]:
    """Work with `networks` goes to GPUs, if there are any. Each call needs `memory` bytes."""
    ray = _connected()
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    with_gpus = [node for node in nodes if networks and node.get("GPU")]
    cores = max(1, int(sum(node.get("CPU", 0) for node in with_gpus or nodes)))
    # A task that asked for more than any node has would wait for ever.
    most = max((node["memory"] for node in with_gpus or nodes if node.get("CPU")), default=0)
    task = ray.remote(
        num_cpus=1,
        num_gpus=GPU_SHARE if with_gpus else 0,
        memory=int(min(memory, most)) or None,
        max_calls=0,  # So that workers, and their loaded models, stay.
        max_retries=RETRIES,
    )(_run)
    running, room = set(), threading.Semaphore(2 * cores)  # Items may be whole recordings.

    def submit(item: Any) -> Future[Any]:
        room.acquire()
        running.add(reference := task.remote(shared, item))
        future: Future[Any] = reference.future()
        future.add_done_callback(lambda _: running.discard(reference))
        future.add_done_callback(lambda _: room.release())
        return future

    try:
        shared = ray.put(function)  # Each node fetches it once, and its workers share the arrays.
        yield submit, cores
    except ray.exceptions.RayError as error:
        if not isinstance(error, ray.exceptions.RayTaskError):
            raise SerError(
                f"The cluster {cluster_address()} failed: {str(error).strip().splitlines()[0]} "
                "Run again once `ray status` shows it healthy; finished clips and folds are kept."
            ) from None
        if isinstance(error.cause, SerError | OSError | ImportError):
            raise SerError(f"On a node of the cluster {cluster_address()}: {error.cause}") from None
        raise
    finally:
        for reference in list(running):
            ray.cancel(reference)


def _run(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)


def _connected() -> Any:
    try:
        import ray
    except ImportError as error:
        raise SerError("SER_CLUSTER needs Ray. Run `pip install '.[ray]'`, or unset it.") from error
    if ray.is_initialized():
        return ray
    # Workers run this very code, as the cache's keys assume, whatever their own disks hold.
    with tempfile.TemporaryDirectory() as code:
        shutil.copytree(Path(__file__).parents[1], Path(code, "ser"), ignore=BYTECODE)
        environment = {"working_dir": code, "env_vars": {"SER_CLUSTER": "", "SER_WORKERS": "1"}}
        try:
            place = urlsplit(f"//{cluster_address().rpartition('//')[2]}")
            if place.port:  # Ray itself would try a dead address for many minutes.
                socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
            ray.init(cluster_address(), runtime_env=environment, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise SerError(
                f"Cannot join the cluster {cluster_address()} in SER_CLUSTER ({error}). "
                "Run `ray start` on this machine first, or unset it."
            ) from error
    return ray
