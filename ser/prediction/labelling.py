"""From the probabilities of a recording's utterances to its label and its timeline."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ser.audio import RATE
from ser.classifiers.familiarity import UNFAMILIAR
from ser.prediction.inference import Recording
from ser.prediction.results import NO_SPEECH, UNFAMILIAR_AUDIO, Prediction, Segment, Vocabulary
from ser.prediction.segmenting import Span, several_utterances

LEAST_SHARED = 0.01
"""Two segments whose probabilities overlap less than this differ clearly."""
ALL_CLASSES = slice(None)
ENOUGH_SECONDS = 1.0
BRIEF = "under a second of speech says little, so its probabilities are softened"


def prediction_of(
    recording: Recording,
    vocabulary: Vocabulary,
    marks: list[str],
    possible: np.ndarray | slice = ALL_CLASSES,
) -> Prediction:
    """`possible` flags the classes that can occur, among which the probabilities are shared out."""
    marks = [*marks, *(note.removesuffix(".") for note in recording.notes)]
    if recording.error:
        return Prediction(recording.path, None, error=recording.error, marks=marks)
    duration = round(recording.samples / RATE, 3)
    if not recording.outputs:
        return Prediction(recording.path, NO_SPEECH, marks=marks, duration=duration)
    classes = np.array(vocabulary.classes, object)[possible].tolist()
    outputs = dict(zip(recording.spans, recording.outputs, strict=True))
    rows = {
        span: softened(own["probabilities"][possible], span.voiced) for span, own in outputs.items()
    }
    odd = {span: bool(own["unfamiliarity"] > UNFAMILIAR) for span, own in outputs.items()}

    def answer(weights: dict[Span, float]) -> dict[str, Any]:
        """What the weighted mean of these utterances says."""
        mean = partial(np.average, axis=0, weights=list(weights.values()))
        chances = mean([rows[span] for span in weights]) if classes else np.zeros(0)
        rated = mean([outputs[span]["ratings"] for span in weights]) if vocabulary.ratings else []
        named = dict(zip(vocabulary.ratings, np.asarray(rated).tolist(), strict=True))
        return {
            "label": classes[int(chances.argmax())] if classes else None,
            "probabilities": dict(sorted(zip(classes, chances.tolist(), strict=True))),
            "ratings": {name: value for name, (value, _, _) in named.items()},
            "rating_intervals": {name: (low, high) for name, (_, low, high) in named.items()},
        }

    weights, timeline = weights_and_timeline(rows)
    if any(span.voiced < ENOUGH_SECONDS for span in timeline or recording.spans[-1:]):
        marks.append(BRIEF)
    if unfamiliar := any(odd[span] for span in [*weights, *timeline]):
        marks.append(UNFAMILIAR_AUDIO)
    segments = [
        Segment(span.start, span.end, unfamiliar=odd[span], **answer({span: 1}))
        for span in timeline
    ]
    return Prediction(
        recording.path,
        segments=segments,
        marks=marks,
        unfamiliar=unfamiliar,
        duration=duration,
        speech=(min(span.start for span in rows), max(span.end for span in rows)),
        **answer(weights),
    )


def weights_and_timeline(chances: dict[Span, np.ndarray]) -> tuple[dict[Span, float], list[Span]]:
    """The utterances whose weighted mean stands for the recording, and those of its timeline."""
    parts = [span for span in chances if not span.whole]
    whole = [span for span in chances if span.whole]
    # A slow sentence has pauses too, but keeps to one emotion.
    pairs = combinations((chances[s] for s in parts if s.is_sentence and chances[s].size), 2)
    if not whole or any(np.minimum(one, other).sum() < LEAST_SHARED for one, other in pairs):
        return {span: span.end - span.start for span in parts}, parts
    return {whole[0]: 1.0}, parts if several_utterances(parts) else []


def softened(chances: np.ndarray, seconds: float) -> np.ndarray:
    """Flatten the probabilities of brief speech: models learn from sentences, so are too sure."""
    # The floor lets a class come back that had next to no chance beside one that is ruled out.
    flatter = np.maximum(chances, np.finfo(float).tiny)
    brief = np.maximum(flatter / flatter.sum(), 1e-12) ** ((seconds / ENOUGH_SECONDS) ** 2)
    flatter = np.where(seconds < ENOUGH_SECONDS, brief, flatter)  # ONNX export cannot follow `if`.
    return flatter / flatter.sum()
