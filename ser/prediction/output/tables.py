"""Predictions as a table, JSON or CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from typing import TextIO, cast

from ser.core.text import printable, spreadsheet_text
from ser.prediction.results import (
    NO_SPEECH,
    UNFAMILIAR_AUDIO,
    Prediction,
    Segment,
    Summary,
    Vocabulary,
    party_name,
)

Row = Prediction | Segment | Summary
FLAG = "?"
"""Follows the probability of unfamiliar audio in the table."""
RATING_WIDTH = len("3.25 (2.65 to 3.85)")


def standard_output() -> TextIO:
    """UTF-8 whatever the locale, with each line sent at once."""
    out = cast(TextIOWrapper, sys.stdout)
    out.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    return out


def write_json(predictions: Iterable[Prediction], vocabulary: Vocabulary, out: TextIO) -> None:
    out.write("[")
    for index, prediction in enumerate(predictions):
        out.write(f"{',' if index else ''}\n  {json.dumps(prediction.as_json())}")
    out.write("\n]\n")


def write_csv(predictions: Iterable[Prediction], vocabulary: Vocabulary, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    classes, ratings = vocabulary.classes, vocabulary.ratings
    header = ["path", "start", "end", "label", *(f"p_{name}" for name in classes), "marks"]
    header += [f"{name}{bound}" for name in ratings for bound in ("", "_low", "_high")]
    writer.writerow(map(spreadsheet_text, [*header, "channel", "speaker"]))
    for prediction in predictions:
        has_unfamiliar_segment = any(each.unfamiliar for each in prediction.segments)
        for row in _rows(prediction):
            is_spared = has_unfamiliar_segment and not row.unfamiliar
            own = (mark for mark in prediction.marks if not is_spared or mark != UNFAMILIAR_AUDIO)
            texts = [prediction.path or "", row.label or "", "; ".join(own)]
            path, label, marks = map(spreadsheet_text, texts)
            times = (row.start, row.end) if isinstance(row, Segment) else (None, None)
            chances = row.probabilities
            figures = [round(chances[name], 6) if chances else None for name in classes]
            rated = [
                round(value, 6) if row.ratings else None
                for name in ratings
                for value in (row.ratings.get(name, 0), *row.rating_intervals.get(name, (0, 0)))
            ]
            party: tuple[int | None, str] = (None, "")
            if isinstance(row, Segment):
                party = row.channel, spreadsheet_text(row.speaker or "")
            writer.writerow([path, *times, label, *figures, marks, *rated, *party])


def write_table(
    predictions: Iterable[Prediction], vocabulary: Vocabulary, out: TextIO, overall: bool = True
) -> None:
    width = max(map(len, [*vocabulary.classes, NO_SPEECH]))
    widths = {name: max(len(name), RATING_WIDTH) for name in vocabulary.ratings}

    def line(label: str, probability: str, flag: str, ratings: dict[str, str], path: str) -> None:
        text = f"{label:{width}}" + (f"  {probability:>11}" if vocabulary.classes else "") + flag
        text += "".join(f" {ratings.get(name, ''):{own}} " for name, own in widths.items())
        out.write(printable(f"{text} {path}") + "\n")

    line("label", "probability", " ", {name: name for name in widths}, "path")
    marks: dict[str, None] = {}
    for prediction in predictions:
        rows: list[Row] = [*prediction.segments, *prediction.summaries, prediction]
        for row in rows if overall else prediction.segments:
            probability = f"{row.probabilities[str(row.label)]:.0%}" if row.probabilities else ""
            flag = FLAG if not isinstance(row, Summary) and row.unfamiliar else " "
            ratings = {name: with_interval(row, name) for name in row.ratings}
            line(row.label or "", probability, flag, ratings, f"{prediction.path}{_place(row)}")
        marks |= dict.fromkeys(prediction.marks)
    out.writelines(map(note_line, marks))


def note_line(mark: str) -> str:
    return f"Note{f' ({FLAG})' if mark == UNFAMILIAR_AUDIO else ''}: {printable(mark)}.\n"


def party_of(segment: Segment) -> str:
    """Empty for a segment with neither speaker nor channel."""
    return (
        party_name(segment.channel, segment.speaker) if segment.channel or segment.speaker else ""
    )


def with_interval(row: Row, rating: str) -> str:
    low, high = row.rating_intervals[rating]
    return f"{row.ratings[rating]:z.2f} ({low:z.2f} to {high:z.2f})"


def _rows(prediction: Prediction) -> Sequence[Prediction | Segment]:
    return prediction.segments or [prediction]


def _place(row: Row) -> str:
    """Which part of its recording a row of the table is about."""
    if isinstance(row, Prediction):
        return "  overall" if row.segments else ""
    if isinstance(row, Segment):
        party = f"  {party_of(row)}" if party_of(row) else ""
        return f"  {_clock(row.start)}-{_clock(row.end)}{party}"
    commonest = sorted(row.shares.items(), key=lambda share: -share[1])
    shares = "".join(f", {share:.0%} {name}" for name, share in commonest if share)
    return f"  overall for {row.name}: {row.seconds:.1f} s of speech{shares}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
