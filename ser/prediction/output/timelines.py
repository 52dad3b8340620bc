"""One recording's prediction for Praat, for Audacity or for a player."""

import html
from collections import defaultdict
from dataclasses import replace

from ser.metadata.annotations.audacity import label_line
from ser.metadata.annotations.names import LABELS, MARKS, UNFAMILIAR, tier_name
from ser.prediction.output.tables import party_of, with_interval
from ser.prediction.results import Prediction, Segment, Vocabulary


def textgrid(prediction: Prediction, vocabulary: Vocabulary) -> str:
    """Praat's long text form, with tiers for each speaker or channel."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    segments = _segments(prediction)
    end = max([prediction.duration or 0, *(segment.end for segment in segments)])
    tiers: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for party, layers in _lanes(segments).items():
        for layer, own in enumerate(layers):
            for role in [LABELS, *vocabulary.ratings, UNFAMILIAR]:
                if entries := [(s.start, s.end, text) for s in own if (text := _text(s, role))]:
                    tiers[_one_line(tier_name(role, party, layer))] += entries
    tiers[MARKS] = [(0, end, _one_line("; ".join(prediction.marks)))]
    bounds = {"xmin": 0, "xmax": end}
    grid = [{"class": "IntervalTier", "name": n, "entries": e, **bounds} for n, e in tiers.items()]
    return getTextgridAsStr({"tiers": grid, **bounds}, "long_textgrid", includeBlankSpaces=True)


def audacity_labels(prediction: Prediction, vocabulary: Vocabulary) -> str:
    """Marks are point labels, so that they are seen and yet label no audio."""
    lines = [label_line(0, 0, "", {MARKS: mark}) for mark in prediction.marks]
    for segment in _segments(prediction):
        if segment.unfamiliar:
            lines.append(label_line(segment.start, segment.start, "", {MARKS: UNFAMILIAR}))
        fields = {name: _text(segment, name) for name in vocabulary.ratings}
        fields |= {"speaker": segment.speaker or "", "channel": str(segment.channel or "")}
        filled = {name: value for name, value in fields.items() if value}
        lines.append(label_line(segment.start, segment.end, segment.label or "", filled))
    return "".join(lines)


def webvtt(prediction: Prediction, vocabulary: Vocabulary) -> str:
    # Nothing can be escaped in a note, and an arrow would end it.
    notes = (_one_line(mark).replace("-->", "\N{RIGHTWARDS ARROW}") for mark in prediction.marks)
    blocks = ["WEBVTT", *(f"NOTE {note}" for note in notes)]
    for segment in _segments(prediction):
        lines = [segment.label, *(f"{n} {with_interval(segment, n)}" for n in segment.ratings)]
        lines.append(_text(segment, UNFAMILIAR))
        text = "\n".join(_cue_text(line) for line in lines if line)
        if party := party_of(segment):
            text = f"<v {_cue_text(party)}>{text}</v>"
        blocks.append(f"{_timestamp(segment.start)} --> {_timestamp(segment.end)}\n{text}")
    return "\n\n".join(blocks) + "\n"


def _segments(prediction: Prediction) -> list[Segment]:
    """In order, to the millisecond. With no timeline, one spans the speech or the recording."""
    start, end = prediction.speech or (0.0, prediction.duration or 0.0)
    whole = Segment(
        start,
        end,
        prediction.label,
        prediction.probabilities,
        prediction.unfamiliar,
        prediction.ratings,
        prediction.rating_intervals,
    )
    given = prediction.segments or [whole]
    rounded = [replace(s, start=round(s.start, 3), end=round(s.end, 3)) for s in given]
    return sorted((s for s in rounded if s.end > s.start), key=lambda s: (s.start, s.end))


def _lanes(segments: list[Segment]) -> dict[str, list[list[Segment]]]:
    """Each party's segments, in as few layers as keep them from overlapping."""
    lanes: dict[str, list[list[Segment]]] = defaultdict(list)
    for segment in sorted(segments, key=lambda s: (s.channel or 0, s.speaker or "")):
        layers = lanes[party_of(segment)]
        if free := next((layer for layer in layers if layer[-1].end <= segment.start), None):
            free.append(segment)
        else:
            layers.append([segment])
    return lanes


def _text(segment: Segment, role: str) -> str:
    if role in segment.ratings:
        return f"{segment.ratings[role]:z.3f}"
    if role == UNFAMILIAR:
        return UNFAMILIAR if segment.unfamiliar else ""
    return _one_line(segment.label or "") if role == LABELS else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cue_text(text: str) -> str:
    return html.escape(_one_line(text), quote=False)


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
