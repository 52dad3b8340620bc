"""Sharing the cores between requests, a step at a time and one core a step.

A step is an utterance's features, or a stretch of decoding and speech detection. So a long
recording uses every core that is free, and gives way to others within a fraction of a second.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from ser.compute.sharing import current_share
from ser.compute.torch_internals import use_one_core

TURN_SECONDS = 0.05
LIVE_LEAD_SECONDS, LONGEST_LAG_SECONDS = 10, 2
"""How far live audio goes ahead in the queue, and a long job falls back. Neither starves."""


class Dropped(Exception):
    """Nobody waits for this job any more."""


class Step(NamedTuple):
    job: "Job"
    call: Callable[[], Any]
    future: Future[Any]


class Cores:
    def __init__(self, count: int) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count, "core", use_one_core)
        self._steps: list[Step] = []
        self._lock = threading.Lock()

    def submit[Result](self, job: "Job", call: Callable[[], Result]) -> Future[Result]:
        step = Step(job, call, Future())
        with self._lock:
            self._steps.append(step)
        self._threads.submit(self._run_most_urgent)
        return step.future

    def _run_most_urgent(self) -> None:
        with self._lock:
            self._steps.remove(step := min(self._steps, key=lambda step: step.job.due()))
            step.job.served_at = start = time.monotonic()
        if step.future.set_running_or_notify_cancel():
            try:
                step.future.set_result(step.call())
            except Exception as error:  # noqa: BLE001  (whoever awaits the future gets it)
                step.future.set_exception(error)
        step.job.used_seconds += time.monotonic() - start


class Job:
    """One upload's or one stream's share of the cores."""

    def __init__(self, cores: Cores) -> None:
        self.served_at, self.used_seconds = time.monotonic(), 0.0
        self.is_live = self.is_dropped = False
        self._cores = cores
        self._turn_over, self._turn_began = threading.Event(), 0.0

    def due(self) -> float:
        """The job that is due first gets the next free core."""
        if self.is_dropped:
            return -math.inf
        lag = -LIVE_LEAD_SECONDS if self.is_live else min(self.used_seconds, LONGEST_LAG_SECONDS)
        return self.served_at + lag

    def submit[Result](self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        def step() -> Result:
            self._check()
            return function(*arguments)

        return self._cores.submit(self, step)

    @contextmanager
    def turns(self) -> Iterator[None]:
        """Let the calling thread work in place of one of the cores' threads, which waits meanwhile.

        This is for code that cannot be cut into steps, and calls `give_way` and `map` instead.
        """
        use_one_core()
        before = current_share.set(self)
        try:
            self._take_turn()
            yield
        finally:
            self._turn_over.set()
            current_share.reset(before)

    def give_way(self) -> None:
        if self.is_dropped or time.monotonic() - self._turn_began > TURN_SECONDS:
            self._take_turn()

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(self.submit(function, item))
            if len(waiting) > 2 * self._cores.count:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _result[Result](self, future: Future[Result]) -> Result:
        if not future.done():
            self._turn_over.set()
            future.result()
            self._take_turn()
        return future.result()

    def _take_turn(self) -> None:
        self._check()
        last, began, self._turn_over = self._turn_over, threading.Event(), threading.Event()
        try:
            self._cores.submit(self, partial(_lend_core, began, self._turn_over))
        finally:
            last.set()  # Only now, so that this job competes for the core that it frees.
        began.wait()
        self._turn_began = time.monotonic()
        self._check()

    def _check(self) -> None:
        if self.is_dropped:
            raise Dropped


def _lend_core(began: threading.Event, over: threading.Event) -> None:
    began.set()
    over.wait()
