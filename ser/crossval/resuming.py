"""Keeping fitted folds in the cache until DVC holds them, so that a crash loses none."""

from contextlib import suppress
from pathlib import Path

from ser.core.cache import FINISHED, FOLDS, Cache, delete_results, result_folders


def mark_finished(cache: Cache, data: Path) -> None:
    """Mark the folds for later deletion. The disk may yet fill while DVC stores the outputs."""
    cache.write(FINISHED, bytes(data.resolve()))


def forget_finished(data: Path) -> None:
    for folder in result_folders(FOLDS):
        with suppress(OSError):  # It is unfinished, or another experiment is doing the same.
            if (folder / FINISHED).read_bytes() == bytes(data.resolve()):
                delete_results(folder)
