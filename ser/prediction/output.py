"""Predictions as a table, JSON or CSV."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TextIO

from ser.core.text import printable, spreadsheet_text
from ser.prediction.results import NO_SPEECH, Prediction

Row = tuple[Prediction, float | None, float | None, str, dict[str, float]]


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
    for prediction, start, end, label, chances in _rows(predictions):
        path, marks = map(spreadsheet_text, [prediction.path or "", "; ".join(prediction.marks)])
        figures = [round(chances[name], 6) if chances else None for name in classes]
        writer.writerow([path, start, end, spreadsheet_text(label), *figures, marks])


def write_table(predictions: Iterable[Prediction], classes: Sequence[str], out: TextIO) -> None:
    width = max(map(len, [*classes, NO_SPEECH]))
    out.write(f"{'label':{width}}  chance  path\n")
    marks: dict[str, None] = {}
    for prediction, start, end, label, chances in _rows(predictions, overall=True):
        chance = f"{chances[label]:.0%}" if chances else ""
        span = "  overall" if prediction.segments else ""
        if start is not None and end is not None:
            span = f"  {_clock(start)}-{_clock(end)}"
        line = f"{label:{width}}  {chance:>6}  {prediction.path}{span}"
        out.write(printable(line) + "\n")
        marks |= dict.fromkeys(prediction.marks)
    out.writelines(f"Note: {printable(mark)}.\n" for mark in marks)


def _rows(predictions: Iterable[Prediction], overall: bool = False) -> Iterator[Row]:
    """A row for each clip and each segment, and if asked for each timeline's `overall` label."""
    for prediction in predictions:
        for segment in prediction.segments:
            yield prediction, segment.start, segment.end, segment.label, segment.probabilities
        if overall or not prediction.segments:
            yield prediction, None, None, str(prediction.label), prediction.probabilities


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


WRITERS = {"table": write_table, "json": write_json, "csv": write_csv}
