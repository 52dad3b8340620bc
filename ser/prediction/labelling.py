"""From the outputs for a recording's utterances to its label, its timeline and its summaries."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ser.audio import RATE
from ser.classifiers.familiarity import UNFAMILIAR
from ser.prediction.recording import Recording, Turn
from ser.prediction.results import (
    NO_SPEECH,
    UNFAMILIAR_AUDIO,
    Prediction,
    Segment,
    Summary,
    Vocabulary,
)
from ser.prediction.segmenting import Span, several_utterances

LEAST_SHARED = 0.01
"""Two segments whose probabilities overlap less than this differ clearly."""
ALL_CLASSES = slice(None)
ENOUGH_SECONDS = 1.0
BRIEF = "under a second of speech says little, so any probabilities are softened"

Weights = dict[int, float]
"""For some of a recording's utterances, by their places, the seconds that each stands for."""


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
    classes = np.array(vocabulary.classes, object)[possible].tolist()
    spans, outputs = recording.spans, recording.outputs
    rows = chances_of(recording, possible)

    def answer(weights: Weights) -> dict[str, Any]:
        """What the weighted mean of these utterances says."""
        if not weights:
            return {"label": NO_SPEECH, "probabilities": {}}
        shares = np.array(list(weights.values()))
        mean = partial(np.average, axis=0, weights=shares if len(shares) > 1 else None)
        chances = mean([rows[at] for at in weights]) if classes else np.zeros(0)
        rated = mean([outputs[at]["ratings"] for at in weights]) if vocabulary.ratings else []
        named = dict(zip(vocabulary.ratings, np.asarray(rated).tolist(), strict=True))
        return {
            "label": classes[int(chances.argmax())] if classes else None,
            "probabilities": dict(sorted(zip(classes, chances.tolist(), strict=True))),
            "ratings": {name: value for name, (value, _, _) in named.items()},
            "rating_intervals": {name: (low, high) for name, (_, low, high) in named.items()},
        }

    def is_odd(weights: Weights) -> bool:
        return any(outputs[at]["unfamiliarity"] > UNFAMILIAR for at in weights)

    def segment(turn: Turn, weights: Weights) -> Segment:
        party: dict[str, Any] = {"channel": turn.channel, "speaker": turn.speaker}
        return Segment(turn.start, turn.end, unfamiliar=is_odd(weights), **party, **answer(weights))

    def summary(channel: int | None, speaker: str | None, turns: list[Turn]) -> Summary:
        each = [_weighed(turn.places, spans, rows)[0] for turn in turns]
        seconds: Counter[str] = Counter()
        for weights in each:
            seconds.update({answer(weights)["label"]: sum(weights.values())})
        total = seconds.total()
        shares = {name: seconds[name] / total for name in sorted(classes) if total}
        return Summary(channel, speaker, round(total, 3), shares=shares, **answer(_joined(each)))

    overall, timeline = weights_and_timeline(recording, rows)
    judged = _joined([weights for _, weights in timeline]) or overall
    if any(spans[at].voiced < ENOUGH_SECONDS for at in judged):
        marks.append(BRIEF)
    if unfamiliar := is_odd(overall | judged):
        marks.append(UNFAMILIAR_AUDIO)
    spoken: Sequence[Turn | Span] = [turn for turn in recording.turns if turn.places] or spans
    return Prediction(
        recording.path,
        segments=[segment(*each) for each in timeline],
        marks=marks,
        unfamiliar=unfamiliar,
        duration=round(recording.samples / RATE, 3),
        speech=(min(s.start for s in spoken), max(s.end for s in spoken)) if spoken else None,
        summaries=[summary(*party, turns) for party, turns in recording.by_party()],
        **answer(overall),
    )


def chances_of(
    recording: Recording, possible: np.ndarray | slice = ALL_CLASSES
) -> list[np.ndarray]:
    pairs = zip(recording.spans, recording.outputs, strict=True)
    return [softened(own["probabilities"][possible], span.voiced) for span, own in pairs]


def weights_and_timeline(
    recording: Recording, chances: Sequence[np.ndarray]
) -> tuple[Weights, list[tuple[Turn, Weights]]]:
    """The utterances whose weighted mean stands for the recording, and for each of its segments."""
    spans = recording.spans
    if not recording.turns:
        overall, parts = _weighed(range(len(spans)), spans, chances)
        return overall, [(Turn(spans[at].start, spans[at].end), {at: 1.0}) for at in parts]
    timeline = [(turn, _weighed(turn.places, spans, chances)[0]) for turn in recording.turns]
    return _joined([weights for _, weights in timeline]), timeline


def softened(chances: np.ndarray, seconds: float) -> np.ndarray:
    """Flatten the probabilities of brief speech: models learn from sentences, so are too sure."""
    # The floor lets a class come back that had next to no chance beside one that is ruled out.
    flatter = np.maximum(chances, np.finfo(float).tiny)
    brief = np.maximum(flatter / flatter.sum(), 1e-12) ** ((seconds / ENOUGH_SECONDS) ** 2)
    flatter = np.where(seconds < ENOUGH_SECONDS, brief, flatter)  # ONNX export cannot follow `if`.
    return flatter / flatter.sum()


def _weighed(
    places: Sequence[int], spans: Sequence[Span], chances: Sequence[np.ndarray]
) -> tuple[Weights, list[int]]:
    """Of one clip's utterances, those that stand for it, and those of any timeline."""
    parts = [at for at in places if not spans[at].whole]
    whole = [at for at in places if spans[at].whole]
    # A slow sentence has pauses too, but keeps to one emotion.
    pairs = combinations((chances[at] for at in parts if spans[at].is_sentence), 2)
    differ = (one.size and np.minimum(one, other).sum() < LEAST_SHARED for one, other in pairs)
    chosen = whole if whole and not any(differ) else parts
    is_timeline = chosen is parts or several_utterances([spans[at] for at in parts])
    return {at: spans[at].end - spans[at].start for at in chosen}, parts if is_timeline else []


def _joined(each: Sequence[Weights]) -> Weights:
    return {at: seconds for weights in each for at, seconds in weights.items()}
