"""The values of each clip in the cache, found by its audio.

Clips that were extracted together share a file, as a GPU computes a clip in less time than it
takes to create one. Such a pack holds an index and then the clips' values, and its name ends in
the index's length.
"""

import hashlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ser.compute.parallel import READ_AHEAD, Pool, done, parallel_map
from ser.core.cache import Cache, array_digest, sealed, unsealed

PACK = "pack-"
RUNS_AHEAD = 0.5
"""For each worker, where a run holds minutes of audio."""
Clip = tuple[str, np.ndarray]


class Run(NamedTuple):
    """Neighbouring clips, the values that the cache has by key, and the keys of the rest."""

    ids: list[str]
    keys: list[str]
    found: dict[str, np.ndarray]
    missing: list[str]


class ClipStore:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._readers: dict[str, Callable[[], np.ndarray | None]] = {}
        for file in cache.folder.glob("*"):
            if file.name.startswith(PACK):
                self._readers |= _readers_of(file)
            else:
                self._readers[file.name] = partial(self._read_single, file.name)

    def map(
        self,
        function: Callable[[list[np.ndarray]], list[np.ndarray]],
        clips: Iterable[Clip],
        work: Pool,
        at_once: float,
    ) -> Iterator[Clip]:
        """Yield each clip's id and values in order, computing and keeping those that are missing.

        `function` gets those among about `at_once` samples. Only this process touches the cache.
        """
        ahead = RUNS_AHEAD if at_once else READ_AHEAD
        waiting: deque[Run] = deque()

        def jobs() -> Iterator[list[np.ndarray] | Future[list[np.ndarray]]]:
            for run, signals in parallel_map(
                self._look_up, _runs(clips, at_once), read_ahead=ahead
            ):
                waiting.append(run)
                yield signals or done(signals)

        results = parallel_map(function, jobs(), work, read_ahead=ahead)
        finished = ((waiting.popleft(), new) for new in results)
        for kept in parallel_map(self._keep, finished, read_ahead=ahead):
            yield from kept

    def _look_up(self, clips: list[Clip]) -> tuple[Run, list[np.ndarray]]:
        keys, found, missing = [], {}, {}
        for _, signal in clips:
            keys.append(key := array_digest(signal))
            if key in self._readers and (values := self._readers[key]()) is not None:
                found[key] = values
            else:
                missing[key] = signal
        return Run([clip for clip, _ in clips], keys, found, [*missing]), [*missing.values()]

    def _keep(self, finished: tuple[Run, list[np.ndarray]]) -> list[Clip]:
        run, new = finished
        if len(new) == 1:
            self._cache.put(run.missing[0], {"values": new[0]})
        elif new:
            self._cache.write(*_pack(run.missing, new))
        values = run.found | dict(zip(run.missing, new, strict=True))
        return [(clip, values[key]) for clip, key in zip(run.ids, run.keys, strict=True)]

    def _read_single(self, key: str) -> np.ndarray | None:
        return (self._cache.get(key) or {}).get("values")


def _pack(keys: list[str], results: list[np.ndarray]) -> tuple[str, bytes]:
    """A file's name and content. Its sums show a clip that a power cut has damaged."""
    text, flat = " ".join(keys).encode(), np.concatenate(results, axis=None, dtype=np.float32)
    starts = np.cumsum([0, *(values.size for values in results[:-1])])
    index = sealed(
        {
            "keys": np.frombuffer(text, np.uint8),
            "starts": starts * flat.itemsize,
            "shapes": np.array([values.shape for values in results]),
            "sums": np.add.reduceat(flat.view(np.uint32), starts, dtype=np.uint32),
        }
    )
    return f"{PACK}{hashlib.sha256(text).hexdigest()}-{len(index)}", b"".join([index, flat.data])


def _readers_of(pack: Path) -> dict[str, Callable[[], np.ndarray | None]]:
    length = int(pack.name.rpartition("-")[2])
    if not (index := unsealed(_read(pack, 0, length))):
        return {}
    keys = index["keys"].tobytes().decode().split()
    places = zip(*(index[field].tolist() for field in ("starts", "shapes", "sums")), strict=True)
    return {
        key: partial(_read_packed, pack, length + start, shape, total)
        for key, (start, shape, total) in zip(keys, places, strict=True)
    }


def _read_packed(pack: Path, start: int, shape: list[int], total: int) -> np.ndarray | None:
    size = math.prod(shape) * np.float32().itemsize
    stored = _read(pack, start, size)
    if len(stored) < size or np.frombuffer(stored, np.uint32).sum(dtype=np.uint32) != total:
        return None
    return np.frombuffer(stored, np.float32).reshape(shape).copy()


def _read(file: Path, start: int, size: int) -> bytes:
    with suppress(FileNotFoundError), file.open("rb") as stream:
        stream.seek(start)
        return stream.read(size)
    return b""


def _runs(clips: Iterable[Clip], samples: float) -> Iterator[list[Clip]]:
    run, count = [], 0
    for clip in clips:
        run.append(clip)
        if (count := count + clip[1].size) >= samples:
            yield run
            run, count = [], 0
    if run:
        yield run
