"""Cutting a recording into the utterances that each get a label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from ser.audio import RATE, decoding, speech
from ser.audio.cues import FRAME, around

SHORT_RECORDING_SECONDS = 30
LONGEST_UTTERANCE_SECONDS = 10
LONGEST_INNER_PAUSE_SECONDS = 2
"""Sad speakers pause for up to 1.6 s inside a sentence."""
SENTENCE_SECONDS = 1.3
"""A shorter segment may be half a sentence, which is judged better with its other half."""

# In frames of 32 ms.
WINDOW, OPEN_END = 1875, 62  # 60 s and 2 s
SHORTEST_PAUSE = 12
SHORTEST_SEGMENT, LONGEST_SEGMENT = 8, 306
SHORTEST_PART = 62
"""The least that is cut off speech which is too long and has no pause."""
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

    @property
    def is_sentence(self) -> bool:
        return self.voiced >= SENTENCE_SECONDS


@dataclass(frozen=True)
class Utterance:
    """Audio that gets one label. `kept` flags the frames that are speech."""

    span: Span
    signal: np.ndarray
    kept: np.ndarray


def utterances(blocks: Iterator[np.ndarray], name: str) -> Iterator[Utterance]:
    head, length = [np.zeros(0, np.float32)], 0
    for block in blocks:
        head.append(block)
        length += len(block)
        if length > SHORT_RECORDING_SECONDS * RATE:
            yield from _streamed_segments(chain(head, blocks))
            return
    signal = np.concatenate(head)
    if length < decoding.MIN_SECONDS * RATE:
        decoding.check_clip(signal, name)
    yield from _short_recording(signal)


def several_utterances(spans: Sequence[Span]) -> bool:
    """Whether the pauses and the length alone show that this is more than one utterance."""
    pause = max((after.start - before.end for before, after in pairwise(spans)), default=0)
    return pause > LONGEST_INNER_PAUSE_SECONDS or (
        pause > 0 and spans[-1].end - spans[0].start > LONGEST_UTTERANCE_SECONDS
    )


def _short_recording(signal: np.ndarray) -> Iterator[Utterance]:
    """Its segments if they may be several utterances, and all its speech if they may be one."""
    found = speech.detect(signal)
    parts = _segments(signal, found)
    spans = [part.span for part in parts]
    several, sentences = several_utterances(spans), sum(span.is_sentence for span in spans)
    if several or sentences > 1:
        yield from parts
    voiced = sum(span.voiced for span in spans)
    if parts and not (several and (sentences == len(spans) or voiced > LONGEST_UTTERANCE_SECONDS)):
        yield Utterance(Span(spans[0].start, spans[-1].end, voiced, whole=True), signal, found.kept)


def _segments(signal: np.ndarray, found: speech.Speech, first_frame: int = 0) -> list[Utterance]:
    """Cut at the pauses. A segment's audio includes nearby breaths, up to halfway to the next."""
    power = around(found.power, 2, "edge").mean(axis=1)
    spans = [
        part
        for start, end in speech.runs(speech.bridged(found.voice, SHORTEST_PAUSE - 1))
        if end - start >= SHORTEST_SEGMENT
        for part in _parts(start, end, power)
    ]
    halfway = [0, *((end + start) // 2 for (_, end), (start, _) in pairwise(spans)), len(power)]
    cut = []
    for (start, end), (low, high) in zip(spans, pairwise(halfway), strict=False):
        times = np.array([max(low, start - PADDING), min(high, end + PADDING)]) * FRAME
        times = (first_frame * FRAME + times.clip(max=len(signal))) / RATE
        first, last = times.round(3).tolist()
        span = Span(first, last, float(end - start) * FRAME_SECONDS)
        low, high = max(low, start - speech.BREATH_REACH), min(high, end + speech.BREATH_REACH)
        cut.append(Utterance(span, signal[low * FRAME : high * FRAME].copy(), found.kept[low:high]))
    return cut


def _streamed_segments(blocks: Iterable[np.ndarray]) -> Iterator[Utterance]:
    """The segments of a recording of any length, holding about a minute in memory."""
    first, held = 0, np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) > WINDOW * FRAME:
            # Speech near the window's end may go on, so the next window starts before it.
            window, done, used = held[: WINDOW * FRAME], first, first + WINDOW - OPEN_END
            for part in _segments(window, speech.detect(window), first):
                start, end = (round(t / FRAME_SECONDS) for t in (part.span.start, part.span.end))
                if end > used:
                    used = max(done, min(start, used) - speech.BREATH_REACH)
                    break
                done = end
                yield part
            first, held = used, held[(used - first) * FRAME :]
    yield from _segments(held, speech.detect(held), first)


def _parts(start: int, end: int, power: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut speech that is too long for one segment at its softest moments."""
    while end - start > LONGEST_SEGMENT:
        earliest, latest = start + SHORTEST_PART, min(start + LONGEST_SEGMENT, end - SHORTEST_PART)
        cut = earliest + int(power[earliest:latest].argmin())
        yield start, cut
        start = cut
    yield start, end
