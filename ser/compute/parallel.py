"""The one map function behind all parallel work, and its pools of threads and processes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from queue import SimpleQueue
from typing import Any

from ser.compute.startup import environment_defaults, owns_process
from ser.errors import SerError

Submit = Callable[[Any], Future[Any]]
Pool = Callable[[Callable[[Any], Any]], AbstractContextManager[tuple[Submit, int]]]

READ_AHEAD = 8
START_METHOD = "fork" if sys.platform == "linux" else None
"""Forked workers share the inputs and the imports. Python's default would copy and redo them."""


def done[Result](result: Result) -> Future[Result]:
    """An item for `parallel_map` whose result is already known."""
    future: Future[Result] = Future()
    future.set_result(result)
    return future


def worker_count(default: int = 0) -> int:
    """`SER_WORKERS`, or else `default`, or else the number of cores."""
    setting = os.environ.get("SER_WORKERS")
    if not setting:
        with environment_defaults(KMP_INIT_AT_FORK="FALSE"):  # joblib would set it for good.
            import joblib  # It counts the cores that a container may really use.

        return default or int(joblib.cpu_count())
    if not setting.isdecimal() or int(setting) < 1:
        raise SerError(f"SER_WORKERS is {setting!r}. Set it to a whole number above 0.")
    return int(setting)


@contextmanager
def threads(function: Callable[[Any], Any]) -> Iterator[tuple[Submit, int]]:
    """The pool for work that releases the GIL."""
    from threadpoolctl import threadpool_limits

    workers = worker_count()
    executor = ThreadPoolExecutor(workers)
    try:
        # OpenBLAS has one thread count for the whole process, so in another program it stays.
        with threadpool_limits(1, user_api="blas") if owns_process() else nullcontext():
            yield lambda item: executor.submit(function, item), workers
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def processes(
    function: Callable[[Any], Any], workers: int, start_method: str | None = START_METHOD
) -> Iterator[tuple[Submit, int]]:
    """The pool for work that seeds a global generator. Each worker receives `function` once."""
    context = multiprocessing.get_context(start_method)
    others = set(multiprocessing.active_children())
    # A forked worker that collected our garbage would wait for threads that it does not have.
    gc.freeze()
    executor = ProcessPoolExecutor(workers, context, _start_worker, (function,))
    try:
        yield lambda item: executor.submit(_run_in_worker, item), workers
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        raise
    finally:
        executor.shutdown()
        gc.unfreeze()


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item | Future[Result]],
    work: Pool = threads,
    finished: Callable[[int, Result], None] = lambda place, result: None,
    read_ahead: float = READ_AHEAD,
) -> Iterator[Result]:
    """Yield `function(item)` in order, reading `read_ahead` items ahead for each worker.

    A `Work` chooses where that runs. Without one, it runs on this process's threads.
    `finished` gets each computed result and its place as it arrives, even out of order.
    """
    with work(function) as (submit, workers):
        arrivals: SimpleQueue[Future[Result]] = SimpleQueue()
        waiting: deque[Future[Result]] = deque()
        running: dict[Future[Result], int] = {}

        def oldest() -> Result:
            while waiting[0] in running:
                arrived = arrivals.get()
                finished(running.pop(arrived), arrived.result())
            return waiting.popleft().result()

        for place, item in enumerate(items):
            waiting.append(future := item if isinstance(item, Future) else submit(item))
            if future is not item:
                running[future] = place
                future.add_done_callback(arrivals.put)
            if len(waiting) > read_ahead * workers:
                yield oldest()
        while waiting:
            yield oldest()


def progress[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Show a bar on a terminal, and a line for each quarter in a log."""
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    if console.is_terminal:
        from rich.progress import track

        yield from track(items, description, total=total, console=console)
        return
    for count, item in enumerate(items, start=1):
        if count * 4 // total > (count - 1) * 4 // total:
            console.print(f"{description}: {count}/{total}")
        yield item


_worker_function: Callable[[Any], Any]


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C and stops us.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_worker(item: Any) -> Any:
    return _worker_function(item)
