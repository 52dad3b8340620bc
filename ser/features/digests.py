"""The SHA-256 of weights, which are too large to read at every start."""

from functools import cache
from pathlib import Path

import numpy as np

from ser.core.cache import Cache
from ser.core.files import file_digest


def weights_digest(file: Path) -> str:
    """Remembered until the file is written to or replaced."""
    status = file.stat()
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _remembered(file.resolve(), stamp)


@cache
def _remembered(file: Path, stamp: tuple[int, ...]) -> str:
    store = Cache("digests", [str(file), stamp])
    found = store.once(lambda: {"sha256": np.frombuffer(bytes.fromhex(file_digest(file)), "u1")})
    return found["sha256"].tobytes().hex()
