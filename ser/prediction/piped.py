"""`ser predict -`: printing each segment of piped audio as it ends."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TextIO

from ser.audio import RATE, losses, pipe
from ser.audio.separation import Mode
from ser.prediction.live_channels import live_predictions
from ser.prediction.model import Classes, Model
from ser.prediction.output.tables import note_line, standard_output, write_csv, write_table
from ser.prediction.results import Prediction, Vocabulary

PATH = "-"
SILENT = "no speech was heard"


def print_live(
    model: Model, source: pipe.Pipe, output_format: str, classes: Classes, channels: Mode
) -> None:
    vocabulary = Vocabulary(model.limited_to(classes), model.ratings)
    out = standard_output()
    predictions, noted = _predictions(model, source, classes, channels), set[str]()
    first = next(predictions)  # Audio that cannot be read gets no header.

    def segments() -> Iterator[Prediction]:
        """Each mark is also noted when it first applies, since the end may be hours away."""
        for prediction in chain([first], predictions):
            if prediction.segments:
                yield replace(prediction, marks=[]) if output_format == "table" else prediction
            for mark in prediction.marks:
                if mark not in noted:
                    noted.add(mark)
                    (out if output_format == "table" else sys.stderr).write(note_line(mark))

    WRITERS[output_format](segments(), vocabulary, out)
    if source.was_interrupted:
        raise KeyboardInterrupt


def _predictions(
    model: Model, source: pipe.Pipe, classes: Classes, mode: Mode
) -> Iterator[Prediction]:
    """One for each segment. A first and a last one have no segment, only marks."""
    lost: list[losses.Loss] = []
    stretches = pipe.stretches(source, lost)
    before = []
    for stretch in stretches:
        before.append(stretch)
        if stretch.frame:
            count = stretch.frame.layout.nb_channels
            break
    new_stream = partial(model.live, RATE, classes=classes)
    yield Prediction(PATH, None, marks=new_stream().marks)
    closing = [SILENT]
    for prediction in live_predictions(chain(before, stretches), count, mode, new_stream):
        closing = []
        yield replace(prediction, path=PATH)
    closing += [sentence.removesuffix(".") for sentence in losses.sentences(pipe.NAME, lost)]
    yield Prediction(PATH, None, marks=closing)


def _write_json_lines(
    predictions: Iterable[Prediction], vocabulary: Vocabulary, out: TextIO
) -> None:
    """A list could not be parsed before its end."""
    for each in predictions:
        marks = {"marks": each.marks} if each.marks else {}
        out.write(json.dumps(each.segments[0].as_json() | marks) + "\n")


WRITERS: dict[str, Callable[[Iterable[Prediction], Vocabulary, TextIO], None]] = {
    "table": partial(write_table, overall=False),
    "json": _write_json_lines,
    "csv": write_csv,
}
