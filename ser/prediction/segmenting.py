"""Cutting a recording into the utterances that each get a label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from ser.audio import RATE, decoding, pauses, speech
from ser.audio.cue_stream import CueStream
from ser.audio.cues import FRAME, REACH
from ser.audio.pauses import SHORTEST_PAUSE, Frames

SHORT_RECORDING_SECONDS = 30
LONGEST_UTTERANCE_SECONDS = 10
LONGEST_INNER_PAUSE_SECONDS = 2
"""Sad speakers pause for up to 1.6 s inside a sentence."""
SENTENCE_SECONDS = 1.3
"""A shorter segment may be half a sentence, which is judged better with its other half."""

# In frames of 32 ms.
PADDING = 2
CONTEXT = 2 * speech.SENTENCE
"""How far the rules for speech look back."""
GLANCE, LONGEST_WAIT = 2, SHORTEST_PAUSE + speech.PHRASE
BLOCK = 128 * FRAME  # What is measured at once stays in the processor's cache.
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
        self._stream = CueStream()
        self._last_end = self._settled = 0  # No segment can start before `_settled` any more.
        self._last_look, self._next_look, self._is_quiet = 0, SHORTEST_PAUSE, True

    @property
    def lacking(self) -> int:
        """How many more samples it needs before an utterance can end."""
        return self._next_look * FRAME + REACH - self._stream.length

    def push(self, samples: np.ndarray) -> list[Utterance]:
        """The utterances that these float32 samples bring to an end."""
        ended = []
        for at in range(0, len(samples), BLOCK):
            self._stream.push(samples[at : at + BLOCK])
            while (now := self._next_look) <= self._stream.frames:
                if delay := self._needless_frames(now):
                    self._next_look += delay
                else:
                    ended += self._look(now)
        return ended

    def finish(self) -> list[Utterance]:
        """The utterances that the end of the audio cuts short. Nothing may be pushed afterwards."""
        if not self._stream.length:
            return []
        self._stream.finish()
        return self._look(self._stream.frames, is_over=True)

    def _needless_frames(self, now: int) -> int:
        """For how long the cues alone show that no segment can end. A look costs far more."""
        if not GLANCE < now - self._last_look <= CONTEXT:
            return 0
        _, recent = self._stream.between(now - SHORTEST_PAUSE, now)
        sure = np.flatnonzero(recent.chance > speech.SURE).tolist()
        # Sound that starts late in a pause may be a chime, which must not hold a segment up.
        if sure and (self._is_quiet or sure[0] < SHORTEST_PAUSE // 2):
            self._is_quiet = False
            return sure[-1] + 1
        self._is_quiet &= not (recent.gliding.any() or recent.chance.max() > speech.PLAUSIBLE)
        return SHORTEST_PAUSE if self._is_quiet else 0

    def _look(self, now: int, is_over: bool = False) -> list[Utterance]:
        """Take the segments that have ended by frame `now`, and choose when to look again."""
        first = max(0, self._settled - CONTEXT)
        self._stream.forget(first)
        signal, cues = self._stream.between(first, now)
        found = speech.from_cues(cues, goes_on=not is_over)
        found.voice[: self._settled - first] = False
        segments = pauses.segments(found)
        self._last_look, self._next_look, unsettled = now, now + SHORTEST_PAUSE, now
        self._is_quiet = not found.voice[-SHORTEST_PAUSE:].any()
        if segments and not is_over:
            (start, end), _ = segments[-1]
            if wait := _frames_to_wait(found.voice[end:], cues.chance):
                self._next_look, unsettled = now + wait, first + start
                self._is_quiet = False
                segments.pop()
        ended = []
        for (start, end), (low, high) in segments:
            if not ended and self._last_end:
                low = (self._last_end - first + start) // 2
            ended.append(_utterance(signal, found, (start, end), (max(0, low), high), first))
            self._settled = self._last_end = first + min(high, end + PADDING)
        # A soft start is known for speech only by what follows it.
        self._settled = max(self._settled, unsettled - speech.SENTENCE)
        return ended


def _frames_to_wait(voice_since: np.ndarray, chance: np.ndarray) -> int:
    """How long until a segment can be known to have ended, given the frames since its voice."""
    if len(voice_since) < SHORTEST_PAUSE:
        return SHORTEST_PAUSE - len(voice_since)
    # A word that started in the pause's last frames cannot be told from other sound yet.
    may_go_on = chance[-GLANCE:].max() > speech.PLAUSIBLE and not voice_since.any()
    return GLANCE if may_go_on and len(voice_since) < LONGEST_WAIT else 0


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
    spans = [_utterance(signal, found, *segment).span for segment in pauses.segments(found)]
    several, sentences = several_utterances(spans), sum(span.is_sentence for span in spans)
    parts = list(_timeline([signal])) if several or sentences > 1 else []
    yield from parts
    voiced = sum(span.voiced for span in spans)
    is_timeline = several and (sentences == len(spans) or voiced > LONGEST_UTTERANCE_SECONDS)
    if spans and not (parts and is_timeline):
        yield Utterance(Span(spans[0].start, spans[-1].end, voiced, whole=True), signal, found.kept)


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
