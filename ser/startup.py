"""Settings for a process that is ser's own: a stage, or the command line."""

import atexit
import gc
import os

_owned = False


def tune_process() -> None:
    """Call it before the large imports."""
    global _owned
    _owned = True
    # Importing torch makes a million lasting objects. Searching them for garbage, while they load
    # and again and again at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    atexit.register(gc.collect)  # It runs first.
    # Large tensors otherwise cost a page fault for every 4 kB, each time that they are allocated.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Looking for pydantic's plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def owns_process() -> bool:
    """False in another program, whose process-wide settings are not ser's to change."""
    return _owned
