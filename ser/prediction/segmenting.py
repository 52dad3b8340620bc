"""Cutting a recording's speech into segments, at its pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ser.audio import RATE, speech
from ser.audio.cues import FRAME, around, frame_power

# In frames of 32 ms.
WINDOW, OPEN_END = 1875, 62  # 60 s and 2 s
SHORTEST_PAUSE = 12
SHORTEST_SEGMENT, LONGEST_SEGMENT = 8, 306
SHORTEST_PART = 62
"""Of speech that must be cut though it has no pause."""
PADDING = 2
FRAME_SECONDS = FRAME / RATE


@dataclass(frozen=True)
class Span:
    """Where speech lies, in seconds, and how much of that time the voice fills."""

    start: float
    end: float
    voiced: float
    whole: bool = False
    """All the speech of a short recording, as training takes a clip."""


@dataclass(frozen=True)
class Piece:
    """Audio that gets one label. `kept` flags the frames that are speech."""

    span: Span
    signal: np.ndarray
    kept: np.ndarray


def segments(signal: np.ndarray, found: speech.Speech, first_frame: int = 0) -> list[Piece]:
    """Each segment's audio takes in the breaths around it, up to halfway to the next."""
    power = around(frame_power(signal), 2, "edge").mean(axis=1)
    spans = [
        part
        for start, end in speech.runs(speech.bridged(found.voice, SHORTEST_PAUSE - 1))
        if end - start >= SHORTEST_SEGMENT
        for part in _parts(start, end, power)
    ]
    halfway = [0, *((end + start) // 2 for (_, end), (start, _) in pairwise(spans)), len(power)]
    pieces = []
    for (start, end), (low, high) in zip(spans, pairwise(halfway), strict=False):
        times = np.array([max(low, start - PADDING), min(high, end + PADDING)]) * FRAME
        times = (first_frame * FRAME + times.clip(max=len(signal))) / RATE
        first, last = times.round(3).tolist()
        span = Span(first, last, float(end - start) * FRAME_SECONDS)
        low, high = max(low, start - speech.BREATH_REACH), min(high, end + speech.BREATH_REACH)
        pieces.append(Piece(span, signal[low * FRAME : high * FRAME].copy(), found.kept[low:high]))
    return pieces


def streamed_segments(blocks: Iterable[np.ndarray]) -> Iterator[Piece]:
    """The segments of a recording of any length, holding about a minute in memory."""
    first, held = 0, np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) > WINDOW * FRAME:
            # Speech near the window's end may go on, so the next window starts before it.
            window, done, used = held[: WINDOW * FRAME], first, first + WINDOW - OPEN_END
            for piece in segments(window, speech.detect(window), first):
                start, end = (round(t / FRAME_SECONDS) for t in (piece.span.start, piece.span.end))
                if end > used:
                    used = max(done, min(start, used) - speech.BREATH_REACH)
                    break
                done = end
                yield piece
            first, held = used, held[(used - first) * FRAME :]
    yield from segments(held, speech.detect(held), first)


def _parts(start: int, end: int, power: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut speech that is too long for one segment at its softest moments."""
    while end - start > LONGEST_SEGMENT:
        earliest, latest = start + SHORTEST_PART, min(start + LONGEST_SEGMENT, end - SHORTEST_PART)
        cut = earliest + int(power[earliest:latest].argmin())
        yield start, cut
        start = cut
    yield start, end
