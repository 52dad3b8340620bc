"""Settings of the whole process, which last only where it is ser's own: a stage or a command."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_owned = False
_environment = threading.RLock()


def tune_process() -> None:
    """Call it before the large imports."""
    global _owned
    _owned = True
    # Importing torch makes a million lasting objects. Searching them for garbage, while they load
    # and again and again at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(_freeze)
    atexit.register(gc.collect)  # It runs first.
    # Large tensors otherwise cost a page fault for every 4 kB, each time that they are allocated.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Looking for pydantic's plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def _freeze() -> None:
    # Triton comes with PyPI's torch. At exit it would list its frozen objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()


def owns_process() -> bool:
    """False in another program, whose process-wide settings are not ser's to change."""
    return _owned


@contextmanager
def environment_defaults(**defaults: str) -> Iterator[None]:
    """Set those of these variables that are unset, for the length of the block."""
    with _environment:
        added = {name: value for name, value in defaults.items() if name not in os.environ}
        os.environ.update(added)
        try:
            yield
        finally:
            for name in added:
                os.environ.pop(name, None)
