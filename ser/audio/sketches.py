"""A few landmarks of each clip: enough to know it again in another encoding, but not to hear it."""

from collections.abc import Iterable, Iterator

import numpy as np

from ser.audio.fingerprint import Landmarks, landmarks
from ser.compute.parallel import parallel_map

KEPT = 24
LEAST_MATCHES = 4
"""Of a sketch's landmarks, all at one offset. Another take of the same words has fewer."""


def sketches(signals: Iterable[np.ndarray]) -> Landmarks:
    """Arrays of (clips, KEPT). A clip with too few landmarks is filled up with hashes of zero."""
    hashes, frames = zip(*parallel_map(_sketch, signals), strict=True)
    return Landmarks(np.stack(hashes), np.stack(frames))


def recognised(known: Landmarks, signals: Iterable[np.ndarray]) -> Iterator[bool]:
    """Whether each signal holds one of the sketched clips."""
    order = np.flatnonzero(known.hashes)
    order = order[np.argsort(known.hashes.flat[order])]
    hashes, frames = known.hashes.flat[order], known.frames.flat[order].astype(int)

    def holds_one(signal: np.ndarray) -> bool:
        own = landmarks(signal)
        first, end = (np.searchsorted(hashes, own.hashes, side) for side in ("left", "right"))
        votes: dict[tuple[int, int], set[int]] = {}
        for mark in np.flatnonzero(end > first):
            for entry in range(first[mark], end[mark]):
                offset = frames[entry] - int(own.frames[mark])
                for near in (offset, offset + 1):  # A shift is seldom a whole number of frames.
                    votes.setdefault((order[entry] // KEPT, near), set()).add(frames[entry])
        return any(len(moments) >= LEAST_MATCHES for moments in votes.values())

    return parallel_map(holds_one, signals)


def _sketch(signal: np.ndarray) -> list[np.ndarray]:
    hashes, frames = landmarks(signal)
    chosen = np.linspace(0, len(hashes), min(KEPT, len(hashes)), endpoint=False).astype(int)
    return [np.pad(values[chosen], (0, KEPT - len(chosen))) for values in (hashes, frames)]
