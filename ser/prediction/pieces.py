"""Whether a recording is one utterance or several, and so which pieces of it get a label."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from ser.audio import RATE, decoding, speech
from ser.prediction.segmenting import Piece, Span, segments, streamed_segments

SHORT_RECORDING_SECONDS = 30
LONGEST_UTTERANCE_SECONDS = 10
LONGEST_INNER_PAUSE_SECONDS = 2
"""Sad speakers pause for up to 1.6 s inside a sentence."""
SENTENCE_SECONDS = 1.3
"""A shorter segment may be half a sentence, which is judged better with its other half."""


def pieces(blocks: Iterator[np.ndarray], name: str) -> Iterator[Piece]:
    head, length = [np.zeros(0, np.float32)], 0
    for block in blocks:
        head.append(block)
        length += len(block)
        if length > SHORT_RECORDING_SECONDS * RATE:
            yield from streamed_segments(chain(head, blocks))
            return
    signal = np.concatenate(head)
    if length < decoding.MIN_SECONDS * RATE:
        decoding.check_clip(signal, name)
    yield from _pieces_of_short(signal)


def several_utterances(spans: Sequence[Span]) -> bool:
    """Whether the timing alone shows it."""
    pause = max((after.start - before.end for before, after in pairwise(spans)), default=0)
    return pause > LONGEST_INNER_PAUSE_SECONDS or (
        pause > 0 and spans[-1].end - spans[0].start > LONGEST_UTTERANCE_SECONDS
    )


def is_sentence(span: Span) -> bool:
    return span.voiced >= SENTENCE_SECONDS


def _pieces_of_short(signal: np.ndarray) -> Iterator[Piece]:
    """Its segments if they may be several utterances, and all its speech if they may be one."""
    found = speech.detect(signal)
    parts = segments(signal, found)
    spans = [part.span for part in parts]
    several, sentences = several_utterances(spans), sum(map(is_sentence, spans))
    if several or sentences > 1:
        yield from parts
    voiced = sum(span.voiced for span in spans)
    if parts and not (several and (sentences == len(spans) or voiced > LONGEST_UTTERANCE_SECONDS)):
        yield Piece(Span(spans[0].start, spans[-1].end, voiced, whole=True), signal, found.kept)
