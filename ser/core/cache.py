"""Finished clips and folds, kept outside DVC so that no rerun repeats them."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy

from ser.compute.parallel import Pool, done, parallel_map, threads
from ser.core.files import tensor_bytes, write_bytes

Arrays = dict[str, np.ndarray]

FOLDS, FINISHED = "folds", ".finished"
TYPES = {"F32": "<f4", "F64": "<f8", "I64": "<i8", "U8": "u1"}


def cache_root() -> Path:
    return Path(os.environ.get("SER_CACHE") or platformdirs.user_cache_dir("ser")).expanduser()


def array_digest(values: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


class Cache:
    """Results of one computation. `identity` holds all that decides them, bar the item itself."""

    def __init__(self, kind: str, identity: Any) -> None:
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        self.folder = cache_root() / "results" / kind / digest[:32]

    def get(self, key: str) -> Arrays | None:
        try:
            stored = (self.folder / key).read_bytes()
        except FileNotFoundError:
            return None
        return unsealed(stored)

    def put(self, key: str, arrays: Arrays) -> None:
        self.write(key, sealed(arrays))

    def write(self, name: str, content: bytes) -> None:
        with suppress(FileNotFoundError):  # Another process has just cleared the folder.
            write_bytes(self.folder / name, content)

    def once(self, make: Callable[[], Arrays], key: str = "result") -> Arrays:
        """Get or make one result. A read-only cache is no error, as prediction calls this."""
        with suppress(OSError):
            if found := self.get(key):
                return found
        made = make()
        with suppress(OSError):
            self.put(key, made)
        return made

    def mapped(self, make: Callable[[], Arrays], key: str) -> Arrays:
        """`once` for a large result, which is not copied. It raises if it cannot be kept."""
        with suppress(FileNotFoundError, ValueError):  # The second is for an empty file.
            if found := _views(np.memmap(self.folder / key, mode="r")):
                return found
        self.write(key, b"")  # So that nothing is made in vain.
        self.put(key, made := make())
        return made

    def map[Item](
        self,
        function: Callable[[Item], Arrays],
        keyed_items: Iterable[tuple[str, Item]],
        work: Pool = threads,
    ) -> Iterator[Arrays]:
        """Yield each item's result in order, computing and keeping those that are missing.

        Only this process touches the cache, so workers need not share it.
        """
        missing: dict[int, str] = {}

        def items() -> Iterator[Item | Future[Arrays]]:
            for place, (key, item) in enumerate(keyed_items):
                if found := self.get(key):
                    yield done(found)
                else:
                    missing[place] = key
                    yield item

        return parallel_map(function, items(), work, lambda at, new: self.put(missing[at], new))


def sealed(arrays: Arrays) -> bytes:
    payload = tensor_bytes(arrays)
    return _crc(payload) + payload


def unsealed(stored: bytes) -> Arrays | None:
    """None if they are damaged: a power cut can leave a renamed file without its contents."""
    checksum, payload = stored[:4], stored[4:]
    return safetensors.numpy.load(payload) if payload and checksum == _crc(payload) else None


def _views(stored: np.ndarray) -> Arrays | None:
    """`unsealed`, without the copies that safetensors would make."""
    checksum, payload = stored[:4].tobytes(), stored[4:]
    if not len(payload) or checksum != _crc(payload.data):
        return None
    start = 8 + int.from_bytes(payload[:8].tobytes(), "little")
    return {
        name: np.ndarray(own["shape"], TYPES[own["dtype"]], payload, start + own["data_offsets"][0])
        for name, own in json.loads(payload[8:start].tobytes()).items()
    }


def _crc(payload: bytes | memoryview) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "big")


def cache_usage() -> dict[str, tuple[int, int]]:
    """The count and the bytes of the results of each kind."""
    usage: dict[str, tuple[int, int]] = {}
    for folder in result_folders():
        for file in filter(_is_result, folder.glob("*")):
            with suppress(FileNotFoundError):  # A run may be tidying up.
                count, size = usage.get(folder.parent.name, (0, 0))
                usage[folder.parent.name] = count + 1, size + file.stat().st_size
    return usage


def clear_cache() -> None:
    """Downloads stay, and so does whatever ser did not write."""
    for folder in result_folders():
        delete_results(folder)


def result_folders(kind: str = "*") -> list[Path]:
    return sorted((cache_root() / "results").glob(f"{kind}/{'[0-9a-f]' * 32}/"))


def delete_results(folder: Path) -> None:
    """Delete ser's files in one of `result_folders`, and the folders that this leaves empty."""
    own = [file for file in folder.glob("*") if _is_result(file) or _is_bookkeeping(file)]
    for file in own:
        file.unlink(missing_ok=True)
    if own:
        with suppress(OSError):  # They hold something else.
            folder.rmdir()
            folder.parent.rmdir()


def _is_result(file: Path) -> bool:
    """A result starts with a checksum, then a safetensors header's length and first key."""
    try:
        with file.open("rb") as stream:
            start = stream.read(14)
    except OSError:
        return False
    return start[8:] == b'\0\0\0\0{"' and not file.name.startswith(".")


def _is_bookkeeping(file: Path) -> bool:
    is_mark = file.name == FINISHED and file.parent.parent.name == FOLDS
    return is_mark or bool(re.fullmatch(r"\.partial-[0-9a-f]{32}", file.name))
