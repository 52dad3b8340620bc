"""The pool that runs on the Ray cluster in `SER_CLUSTER`."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ser.errors import SerError
from ser.parallel import Pool, Submit

RETRIES = 5
GPU_SHARE = 0.25


def cluster_address() -> str:
    return os.environ.get("SER_CLUSTER", "").strip()


def cluster_or(local: Pool, *, networks: bool) -> Pool:
    """The cluster's pool if one is named. Work with `networks` goes to its GPUs, if it has any."""
    return partial(_on_cluster, networks=networks) if cluster_address() else local


@contextmanager
def _on_cluster(function: Callable[[Any], Any], networks: bool) -> Iterator[tuple[Submit, int]]:
    ray = _connected()
    resources = ray.cluster_resources()
    gpus = GPU_SHARE if networks and resources.get("GPU") else 0
    task = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0, max_retries=RETRIES)(_run)
    shared = ray.put(function)  # Each node fetches it once, and its workers share the arrays.
    running = set()

    def submit(item: Any) -> Future[Any]:
        future: Future[Any] = Future()
        running.add(reference := task.remote(shared, item))

        def finish(remote: Future[Any]) -> None:
            running.discard(reference)
            if error := remote.exception():
                future.set_exception(_local_form(error))
            else:
                future.set_result(remote.result())

        reference.future().add_done_callback(finish)
        return future

    try:
        yield submit, max(1, int(resources.get("CPU", 0)))
    finally:
        for reference in list(running):
            ray.cancel(reference)


def _run(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)


def _local_form(error: BaseException) -> BaseException:
    from ray.exceptions import RayTaskError

    if not isinstance(error, RayTaskError):
        return SerError(
            f"The cluster {cluster_address()} failed: {str(error).strip().splitlines()[0]} "
            "Run again once `ray status` shows it healthy; finished clips and folds are kept."
        )
    if isinstance(error.cause, SerError | OSError | ImportError):
        return SerError(f"On a node of the cluster {cluster_address()}: {error.cause}")
    return error


def _connected() -> Any:
    try:
        import ray
    except ImportError as error:
        raise SerError("SER_CLUSTER needs Ray. Run `pip install '.[ray]'`, or unset it.") from error
    if ray.is_initialized():
        return ray
    # Workers run this very code, as the cache's keys assume, and each has one core.
    environment = {
        "py_modules": [str(Path(__file__).parent)],
        "excludes": ["__pycache__"],
        "env_vars": {"SER_CLUSTER": "", "SER_WORKERS": "1"},
    }
    try:
        ray.init(cluster_address(), runtime_env=environment, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        raise SerError(
            f"Cannot join the cluster {cluster_address()} in SER_CLUSTER ({error}). "
            "Run `ray start` on this machine first, or unset it."
        ) from error
    return ray
