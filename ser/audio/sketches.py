"""A sketch of each clip: enough to know it again in another encoding, but not to hear it.

A few shared landmarks say where a known clip may lie in a signal. Its loudness contour decides.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ser.audio.landmarks import contour, landmarks
from ser.compute.parallel import parallel_map

LANDMARKS, LEAST_MATCHES = 24, 2
POINTS, LEAST_CORRELATION = 64, 0.99


class Sketches(NamedTuple):
    """A row for each clip. One with too few landmarks is filled up with hashes of zero."""

    hashes: np.ndarray
    frames: np.ndarray
    contours: np.ndarray
    """Evenly spaced between the first and the last landmark."""


def sketches(signals: Iterable[np.ndarray]) -> Sketches:
    return Sketches(*map(np.stack, zip(*parallel_map(_sketch, signals), strict=True)))


def recognised(known: Sketches, signals: Iterable[np.ndarray]) -> Iterator[bool]:
    """Whether each signal holds one of the sketched clips, or half of one."""
    entries = np.flatnonzero(known.hashes)
    entries = entries[np.argsort(known.hashes.flat[entries])]
    hashes = known.hashes.flat[entries]

    def holds_one(signal: np.ndarray) -> bool:
        own, loudness = landmarks(signal), contour(signal)
        first, end = (np.searchsorted(hashes, own.hashes, side) for side in ("left", "right"))
        matches = defaultdict(set)
        for mark in np.flatnonzero(end > first):
            for entry in entries[first[mark] : end[mark]]:
                offset = int(own.frames[mark]) - int(known.frames.flat[entry])
                for shift in (offset - 0.5, offset, offset + 0.5):  # It is seldom whole frames.
                    matches[entry // LANDMARKS, shift].add(entry)
        return any(
            _agrees(known.contours[clip], _times(known.frames[clip]) + shift, loudness)
            for (clip, shift), found in matches.items()
            if len(found) >= LEAST_MATCHES
        )

    return parallel_map(holds_one, signals)


def _sketch(signal: np.ndarray) -> Sketches:
    hashes, frames = landmarks(signal)
    chosen = np.linspace(0, len(hashes) - 1, min(LANDMARKS, len(hashes))).astype(int)
    hashes, frames = (
        np.pad(each[chosen], (0, LANDMARKS - len(chosen))) for each in (hashes, frames)
    )
    loudness = _at(_times(frames), contour(signal))
    return Sketches(
        hashes, frames, np.round(255 * loudness / max(loudness.max(), 1e-20)).astype("u1")
    )


def _times(frames: np.ndarray) -> np.ndarray:
    return np.linspace(frames[0], frames.max(), POINTS)


def _at(times: np.ndarray, loudness: np.ndarray) -> np.ndarray:
    return np.interp(times, np.arange(len(loudness)), loudness)


def _agrees(known: np.ndarray, times: np.ndarray, loudness: np.ndarray) -> bool:
    inside = (times >= 0) & (times < len(loudness))
    if inside.mean() < 0.5:
        return False
    with np.errstate(invalid="ignore"):  # A flat contour agrees with nothing.
        return np.corrcoef(known[inside], _at(times[inside], loudness))[0, 1] >= LEAST_CORRELATION
