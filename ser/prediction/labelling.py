"""From the probabilities of a recording's utterances to its label and its timeline."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ser.classifiers.familiarity import UNFAMILIAR
from ser.prediction.inference import Recording
from ser.prediction.results import NO_SPEECH, UNFAMILIAR_AUDIO, Prediction, Segment
from ser.prediction.segmenting import Span, several_utterances

LEAST_SHARED = 0.01
"""Two segments whose probabilities overlap less than this differ clearly."""
ALL_CLASSES = slice(None)
ENOUGH_SECONDS = 1.0
BRIEF = "under a second of speech says little, so its probabilities are softened"


def prediction_of(
    recording: Recording,
    classes: Sequence[str],
    marks: list[str],
    possible: np.ndarray | slice = ALL_CLASSES,
) -> Prediction:
    """`possible` flags the classes that can occur, among which the probabilities are shared out."""
    classes = np.array(classes, object)[possible].tolist()

    def named(chances: np.ndarray) -> tuple[str, dict[str, float]]:
        by_class = dict(sorted(zip(classes, chances.tolist(), strict=True)))
        return classes[int(chances.argmax())], by_class

    marks = [*marks, *(note.removesuffix(".") for note in recording.notes)]
    if recording.error or not recording.outputs:
        label = None if recording.error else NO_SPEECH
        return Prediction(recording.path, label, error=recording.error, marks=marks)
    rows = {
        span: softened(outputs["probabilities"][possible], span.voiced)
        for span, outputs in zip(recording.spans, recording.outputs, strict=True)
    }
    weights, timeline = weights_and_timeline(rows)
    overall = np.average([rows[span] for span in weights], axis=0, weights=list(weights.values()))
    if any(span.voiced < ENOUGH_SECONDS for span in timeline or recording.spans[-1:]):
        marks.append(BRIEF)
    outputs = dict(zip(recording.spans, recording.outputs, strict=True))
    odd = {span: bool(outputs[span]["unfamiliarity"] > UNFAMILIAR) for span in rows}
    if unfamiliar := any(odd[span] for span in [*weights, *timeline]):
        marks.append(UNFAMILIAR_AUDIO)
    segments = [Segment(span.start, span.end, *named(rows[span]), odd[span]) for span in timeline]
    return Prediction(recording.path, *named(overall), segments, None, marks, unfamiliar)


def weights_and_timeline(chances: dict[Span, np.ndarray]) -> tuple[dict[Span, float], list[Span]]:
    """The utterances whose weighted mean stands for the recording, and those of its timeline."""
    parts = [span for span in chances if not span.whole]
    whole = [span for span in chances if span.whole]
    # A slow sentence has pauses too, but keeps to one emotion.
    pairs = combinations((chances[span] for span in parts if span.is_sentence), 2)
    if not whole or any(np.minimum(one, other).sum() < LEAST_SHARED for one, other in pairs):
        return {span: span.end - span.start for span in parts}, parts
    return {whole[0]: 1.0}, parts if several_utterances(parts) else []


def softened(chances: np.ndarray, seconds: float) -> np.ndarray:
    """Flatten the probabilities of brief speech: models learn from sentences, so are too sure."""
    # The floor lets a class come back that had next to no chance beside one that is ruled out.
    flatter = np.maximum(chances, np.finfo(float).tiny)
    if seconds < ENOUGH_SECONDS:
        flatter = np.maximum(flatter / flatter.sum(), 1e-12) ** ((seconds / ENOUGH_SECONDS) ** 2)
    return flatter / flatter.sum()
