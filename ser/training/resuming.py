"""Keeping fitted folds in the cache until DVC holds them, so that a crash loses none."""

import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ser.cache import Cache

FINISHED = ".finished"


def fold_cache(identity: list[Any]) -> Cache:
    return Cache("folds", [*identity, *map(version, ("numpy", "scikit-learn", "torch"))])


def mark_finished(cache: Cache, data: Path) -> None:
    """The folds stay for now, as the disk may yet fill while DVC stores the stage's outputs."""
    cache.write(FINISHED, bytes(data.resolve()))


def forget_finished(data: Path) -> None:
    for mark in Cache("folds", None).folder.parent.glob(f"*/{FINISHED}"):
        with suppress(OSError):  # Another experiment may be doing the same.
            if mark.read_bytes() == bytes(data.resolve()):
                shutil.rmtree(mark.parent)
