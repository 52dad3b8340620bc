"""The one map function behind all parallel work."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import joblib
from rich.console import Console
from rich.progress import track

from ser.errors import SerError

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count() -> int:
    setting = os.environ.get("SER_WORKERS") or str(joblib.cpu_count())
    if not setting.isdecimal() or int(setting) < 1:
        raise SerError(f"SER_WORKERS is {setting!r}. Set it to a whole number above 0.")
    return int(setting)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, processes: bool = False
) -> Iterator[Result]:
    """Yield `function(item)` in order, reading only a little ahead in `items`.

    Threads suit work that releases the GIL. Work that seeds a global generator needs `processes`.
    """
    backend = "loky" if processes else "threading"
    run = joblib.Parallel(worker_count(), backend=backend, return_as="generator", batch_size=1)
    yield from run(joblib.delayed(function)(item) for item in items)


def progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Show a bar on a terminal, and a line for each quarter in a log."""
    console = Console(stderr=True, markup=False, highlight=False)
    if console.is_terminal:
        yield from track(items, description, total=total, console=console)
        return
    for done, item in enumerate(items, start=1):
        yield item
        if done * 4 // total > (done - 1) * 4 // total:
            console.print(f"{description}: {done}/{total}")
