"""Files that appear whole or not at all."""

import glob
import hashlib
import json
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`. It replaces any that a killed run left for the same path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".partial-{path.name}~"
    for left in path.parent.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=prefix) as folder:
        yield Path(folder)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `path` if the block succeeds.

    A path may have only one such writer at a time.
    """
    with scratch_folder(path) as folder:
        scratch = folder / path.name
        yield scratch
        if scratch.is_dir() and path.is_dir():
            shutil.move(path, folder / ".replaced")
        scratch.replace(path)


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Of the runs that need a shared folder, one has `make` fill it while the others wait."""
    from filelock import FileLock

    if not folder.is_dir():
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not folder.is_dir():
                with atomic(folder) as scratch:
                    make(scratch)
    return folder


def write_bytes(path: Path, content: bytes) -> None:
    """Safe with any number of writers: the last one wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def tensor_bytes(arrays: dict[str, Any]) -> bytes:
    """NumPy arrays as a safetensors file, which would misread one that is not contiguous."""
    import numpy as np
    import safetensors.numpy

    return safetensors.numpy.save({k: np.require(v, None, "C") for k, v in arrays.items()})


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
