"""Predictions as a table, JSON or CSV."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TextIO

from ser.core.text import printable, spreadsheet_text
from ser.prediction.results import NO_SPEECH, UNFAMILIAR_AUDIO, Prediction, Segment

FLAG = "?"
"""Follows the chance of unfamiliar audio in the table."""


def write_json(predictions: Iterable[Prediction], classes: Sequence[str], out: TextIO) -> None:
    out.write("[")
    for index, prediction in enumerate(predictions):
        always = ("path", "label", "probabilities")
        entry = {key: value for key, value in asdict(prediction).items() if value or key in always}
        out.write(f"{',' if index else ''}\n  {json.dumps(entry)}")
    out.write("\n]\n")


def write_csv(predictions: Iterable[Prediction], classes: Sequence[str], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["path", "start", "end", "label", *(f"p_{name}" for name in classes), "marks"])
    for prediction in predictions:
        for row in _rows(prediction):
            is_spared = not row.unfamiliar and any(each.unfamiliar for each in prediction.segments)
            own = (mark for mark in prediction.marks if not is_spared or mark != UNFAMILIAR_AUDIO)
            texts = [prediction.path or "", str(row.label), "; ".join(own)]
            path, label, marks = map(spreadsheet_text, texts)
            times = (row.start, row.end) if isinstance(row, Segment) else (None, None)
            chances = row.probabilities
            figures = [round(chances[name], 6) if chances else None for name in classes]
            writer.writerow([path, *times, label, *figures, marks])


def write_table(predictions: Iterable[Prediction], classes: Sequence[str], out: TextIO) -> None:
    width = max(map(len, [*classes, NO_SPEECH]))
    out.write(f"{'label':{width}}  chance  path\n")
    marks: dict[str, None] = {}
    for prediction in predictions:
        for row in [*_rows(prediction), prediction] if prediction.segments else [prediction]:
            chance = f"{row.probabilities[str(row.label)]:.0%}" if row.probabilities else ""
            span = "  overall" if prediction.segments else ""
            if isinstance(row, Segment):
                span = f"  {_clock(row.start)}-{_clock(row.end)}"
            flag = FLAG if row.unfamiliar else " "
            line = f"{row.label:{width}}  {chance:>6}{flag} {prediction.path}{span}"
            out.write(printable(line) + "\n")
        marks |= dict.fromkeys(prediction.marks)
    for mark in marks:
        out.write(f"Note{f' ({FLAG})' if mark == UNFAMILIAR_AUDIO else ''}: {printable(mark)}.\n")


def _rows(prediction: Prediction) -> Sequence[Prediction | Segment]:
    return prediction.segments or [prediction]


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


WRITERS = {"table": write_table, "json": write_json, "csv": write_csv}
