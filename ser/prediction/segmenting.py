"""Cutting a recording into the utterances that each get a label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from ser.audio import RATE, decoding, speech
from ser.audio.cues import FRAME, REACH, Cues, CueStream, around

SHORT_RECORDING_SECONDS = 30
LONGEST_UTTERANCE_SECONDS = 10
LONGEST_INNER_PAUSE_SECONDS = 2
"""Sad speakers pause for up to 1.6 s inside a sentence."""
SENTENCE_SECONDS = 1.3
"""A shorter segment may be half a sentence, which is judged better with its other half."""

# In frames of 32 ms.
SHORTEST_PAUSE = 12
SHORTEST_SEGMENT, LONGEST_SEGMENT = 8, 306
SHORTEST_PART = 62
"""The least that is cut off speech which is too long and has no pause."""
PADDING = 2
STEP, STIR, WAIT = 2, 0.4, 16
CONTEXT = 2 * speech.SENTENCE
FRAME_SECONDS = FRAME / RATE

Frames = tuple[int, int]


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


def utterances(
    blocks: Iterator[np.ndarray], name: str, timeline: bool = False
) -> Iterator[Utterance]:
    """With `timeline`, a short recording gives its segments, as a long one does."""
    head, length = [np.zeros(0, np.float32)], 0
    enough = decoding.MIN_SECONDS if timeline else SHORT_RECORDING_SECONDS
    for block in blocks:
        head.append(block)
        length += len(block)
        if length > enough * RATE:
            yield from _timeline(chain(head, blocks))
            return
    signal = np.concatenate(head)
    if length < decoding.MIN_SECONDS * RATE:
        decoding.check_clip(signal, name)
    yield from _short_recording(signal)


class Segmenter:
    """Cuts 16 kHz audio at its pauses as it arrives. All timelines come from here.

    It looks for speech only at frames that the audio itself decides, and sees nothing after them.
    So the utterances are the same however the samples are cut, live or from a file.
    """

    def __init__(self) -> None:
        self._stream, self._arrived, self._length = CueStream(), list[np.ndarray](), 0
        # The samples and the cues from frame `_first` on.
        self._first, self._signal = 0, np.zeros(0, np.float32)
        self._cues = Cues(np.zeros(0), np.zeros(0, np.float32), *np.zeros((2, 0), bool))
        self._settled = self._last_end = self._last_look = 0
        self._is_waiting = False
        self._next_look = SHORTEST_SEGMENT + SHORTEST_PAUSE

    def push(self, samples: np.ndarray) -> list[Utterance]:
        """The utterances that these float32 samples bring to an end."""
        ended = []
        for at in range(0, len(samples), decoding.BLOCK):
            self._arrived.append(block := samples[at : at + decoding.BLOCK].copy())
            self._length += len(block)
            if self._length >= self._next_look * FRAME + REACH:
                self._measure()
                while self._next_look <= self._first + len(self._cues):
                    if not self._put_off():
                        ended += self._look(self._next_look)
                self._forget()
        return ended

    def finish(self) -> list[Utterance]:
        """The utterances that the end of the audio cuts short."""
        if not self._length:
            return []
        last = (self._arrived[-1] if self._arrived else self._signal)[-1]
        self._arrived.append(np.full(-self._length % FRAME + REACH, last))
        self._measure()
        self._signal = self._signal[: self._length - self._first * FRAME]
        return self._look(self._first + len(self._cues), is_over=True)

    def _measure(self) -> None:
        samples, self._arrived = np.concatenate(self._arrived), []
        self._signal = np.concatenate([self._signal, samples])
        self._cues += self._stream.push(samples)

    def _forget(self) -> None:
        old = max(0, self._settled - CONTEXT) - self._first
        self._first += old
        self._signal, self._cues = self._signal[old * FRAME :], self._cues[old:]

    def _put_off(self) -> bool:
        """Spare a look while Silero is sure of speech, since no segment can end then."""
        now = self._next_look
        recent = self._cues.chance[now - self._first - SHORTEST_PAUSE : now - self._first]
        sure = np.flatnonzero(recent > speech.SURE)
        if self._is_waiting or not len(sure) or now - self._last_look > speech.SENTENCE:
            return False
        self._next_look = now + int(sure[-1]) + 1
        return True

    def _look(self, now: int, is_over: bool = False) -> list[Utterance]:
        """Take the segments that have ended by frame `now`, and choose when to look again."""
        first = max(0, self._settled - CONTEXT)
        low, high = first - self._first, now - self._first
        found = speech.from_cues(self._cues[low:high])
        found.voice[: self._settled - first] = False
        signal = self._signal[low * FRAME : high * FRAME]
        spans = _spans(found)
        ended, self._last_look, self._is_waiting = [], now, False
        for (start, end), limit in zip(spans, _halfway(spans, now - first)[1:], strict=False):
            pause = now - first - end
            stirs = self._cues.chance[high - STEP : high].max() > STIR
            wait = SHORTEST_PAUSE <= pause < SHORTEST_PAUSE + WAIT and stirs and not found.voice[end:].any()
            if not is_over and end == spans[-1][1] and (pause < SHORTEST_PAUSE or wait):
                self._is_waiting = wait
                self._next_look = now + STEP if wait else first + end + SHORTEST_PAUSE
                self._settled = max(self._settled, first + start - speech.SENTENCE)
                return ended
            since = max(0, (self._last_end - first + start) // 2 if self._last_end else 0)
            ended.append(_utterance(signal, found, (start, end), (since, limit), first))
            self._settled = self._last_end = first + min(limit, end + PADDING)
        self._next_look = now + speech.PHRASE
        self._settled = max(self._settled, now - speech.SENTENCE)
        return ended


def several_utterances(spans: Sequence[Span]) -> bool:
    """Whether the pauses and the length alone show that this is more than one utterance."""
    pause = max((after.start - before.end for before, after in pairwise(spans)), default=0)
    return pause > LONGEST_INNER_PAUSE_SECONDS or (
        pause > 0 and spans[-1].end - spans[0].start > LONGEST_UTTERANCE_SECONDS
    )


def _timeline(blocks: Iterable[np.ndarray]) -> Iterator[Utterance]:
    segmenter = Segmenter()
    for block in blocks:
        yield from segmenter.push(block)
    yield from segmenter.finish()


def _short_recording(signal: np.ndarray) -> Iterator[Utterance]:
    """Its segments if they may be several utterances, and all its speech if they may be one."""
    found = speech.detect(signal)
    frames = _spans(found)
    limits = pairwise(_halfway(frames, len(found.voice)))
    spans = [_utterance(signal, found, *each).span for each in zip(frames, limits, strict=False)]
    several, sentences = several_utterances(spans), sum(span.is_sentence for span in spans)
    parts = list(_timeline([signal])) if several or sentences > 1 else []
    yield from parts
    voiced = sum(span.voiced for span in spans)
    is_timeline = several and (sentences == len(spans) or voiced > LONGEST_UTTERANCE_SECONDS)
    if spans and not (parts and is_timeline):
        yield Utterance(Span(spans[0].start, spans[-1].end, voiced, whole=True), signal, found.kept)


def stretches(voice: np.ndarray) -> np.ndarray:
    """The first and the end frame of the voice between pauses, where that is long enough."""
    runs = speech.runs(speech.bridged(voice, SHORTEST_PAUSE - 1))
    return runs[runs[:, 1] - runs[:, 0] >= SHORTEST_SEGMENT]


def _spans(found: speech.Speech) -> list[Frames]:
    """Cut the voice at its pauses."""
    return [
        part
        for start, end in stretches(found.voice).tolist()
        for part in _parts(start, end, found.power)
    ]


def _halfway(spans: list[Frames], length: int) -> list[int]:
    return [0, *((end + start) // 2 for (_, end), (start, _) in pairwise(spans)), length]


def _utterance(
    signal: np.ndarray, found: speech.Speech, voice: Frames, limits: Frames, first_frame: int = 0
) -> Utterance:
    """A segment's audio includes nearby breaths, within its `limits`."""
    (start, end), (low, high) = voice, limits
    times = np.array([max(low, start - PADDING), min(high, end + PADDING)]) * FRAME
    times = (first_frame * FRAME + times.clip(max=len(signal))) / RATE
    first, last = times.round(3).tolist()
    span = Span(first, last, float(end - start) * FRAME_SECONDS)
    low, high = max(low, start - speech.BREATH_REACH), min(high, end + speech.BREATH_REACH)
    return Utterance(span, signal[low * FRAME : high * FRAME].copy(), found.kept[low:high])


def _parts(start: int, end: int, power: np.ndarray) -> Iterator[Frames]:
    """Cut speech that is too long for one segment at its softest moments."""
    while end - start > LONGEST_SEGMENT:
        earliest, latest = start + SHORTEST_PART, min(start + LONGEST_SEGMENT, end - SHORTEST_PART)
        cut = earliest + int(around(power, 2, "edge")[earliest:latest].mean(axis=1).argmin())
        yield start, cut
        start = cut
    yield start, end
