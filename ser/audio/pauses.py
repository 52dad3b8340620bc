"""Where a voice's pauses cut it into segments. Lengths are in frames of 32 ms."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ser.audio import speech
from ser.audio.cues import around

SHORTEST_PAUSE = 12
SHORTEST_SEGMENT, LONGEST_SEGMENT = 8, 306
SHORTEST_PART = 62
"""The least that is cut off speech which is too long and has no pause."""

Frames = tuple[int, int]


def stretches(voice: np.ndarray) -> np.ndarray:
    """The start and the end of the voice between pauses, where that is long enough."""
    runs = speech.runs(speech.bridged(voice, SHORTEST_PAUSE - 1))
    return runs[runs[:, 1] - runs[:, 0] >= SHORTEST_SEGMENT]


def segments(found: speech.Speech) -> list[tuple[Frames, Frames]]:
    """Each segment's voice, and its limits: halfway to its neighbours, or the audio's ends."""
    spans = [
        part
        for start, end in stretches(found.voice).tolist()
        for part in _parts(start, end, found.power)
    ]
    halfway = [(end + start) // 2 for (_, end), (start, _) in pairwise(spans)]
    return list(zip(spans, pairwise([0, *halfway, len(found.voice)]), strict=False))


def _parts(start: int, end: int, power: np.ndarray) -> Iterator[Frames]:
    """Cut speech that is too long for one segment at its softest moments."""
    while end - start > LONGEST_SEGMENT:
        earliest, latest = start + SHORTEST_PART, min(start + LONGEST_SEGMENT, end - SHORTEST_PART)
        cut = earliest + int(around(power, 2, "edge")[earliest:latest].mean(axis=1).argmin())
        yield start, cut
        start = cut
    yield start, end
