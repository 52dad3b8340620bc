"""From the probabilities of a recording's pieces to its label and its timeline."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ser.prediction.hearing import Heard
from ser.prediction.pieces import is_sentence, several_utterances
from ser.prediction.results import NO_SPEECH, Prediction, Segment
from ser.prediction.segmenting import Span

LEAST_SHARED = 0.01
"""Two segments whose probabilities overlap less than this differ clearly."""
ENOUGH_SECONDS = 1.0
BRIEF = "under a second of speech says little, so its probabilities are softened"


def prediction_of(heard: Heard, classes: Sequence[str], marks: list[str]) -> Prediction:
    def named(chances: np.ndarray) -> tuple[str, dict[str, float]]:
        by_class = dict(sorted(zip(classes, chances.tolist(), strict=True)))
        return classes[int(chances.argmax())], by_class

    marks = [*marks, *(note.removesuffix(".") for note in heard.notes)]
    if heard.error or not heard.rows:
        label = None if heard.error else NO_SPEECH
        return Prediction(heard.path, label, error=heard.error, marks=marks)
    rows = {s: softened(row, s.voiced) for s, row in zip(heard.spans, heard.rows, strict=True)}
    parts = {span: row for span, row in rows.items() if not span.whole}
    whole = next((row for span, row in rows.items() if span.whole), None)
    if whole is None or _sentences_differ(parts):
        overall = np.average(list(parts.values()), axis=0, weights=[s.end - s.start for s in parts])
    else:
        overall, parts = whole, parts if several_utterances(list(parts)) else {}
    if any(span.voiced < ENOUGH_SECONDS for span in parts or heard.spans[-1:]):
        marks.append(BRIEF)
    timeline = [Segment(span.start, span.end, *named(row)) for span, row in parts.items()]
    return Prediction(heard.path, *named(overall), timeline, marks=marks)


def _sentences_differ(parts: dict[Span, np.ndarray]) -> bool:
    """A slow sentence has pauses too, but keeps to one emotion."""
    pairs = combinations((row for span, row in parts.items() if is_sentence(span)), 2)
    return any(np.minimum(one, other).sum() < LEAST_SHARED for one, other in pairs)


def softened(chances: np.ndarray, seconds: float) -> np.ndarray:
    """Models learn from sentences, and are as sure of a syllable though far less often right."""
    if seconds >= ENOUGH_SECONDS:
        return chances
    flatter = np.maximum(chances, 1e-12) ** ((seconds / ENOUGH_SECONDS) ** 2)
    return flatter / flatter.sum()
