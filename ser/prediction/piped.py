"""`ser predict -`: printing each segment of piped audio as it ends."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from io import TextIOWrapper
from itertools import chain
from typing import TextIO, cast

import numpy as np

from ser.audio import RATE, decoding, losses, pipe
from ser.audio.separation import Mode
from ser.prediction.live import LiveStream
from ser.prediction.model import Classes, Model
from ser.prediction.output.tables import note_line, write_csv, write_table
from ser.prediction.results import Prediction, Vocabulary

PATH = "-"
MIXED = (
    "its {count} channels are mixed, since live audio cannot be read ahead to tell whether they "
    "hold different speakers: if they do, give --channels split"
)
APART = "its {count} channels are labelled apart, with any crosstalk left in"
SILENT = "no speech was heard"


def print_live(
    model: Model, source: pipe.Pipe, output_format: str, classes: Classes, channels: Mode
) -> None:
    vocabulary = Vocabulary(model.limited_to(classes), model.ratings)
    out = cast(TextIOWrapper, sys.stdout)
    out.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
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
    model: Model, source: pipe.Pipe, classes: Classes, channels: Mode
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
    is_apart = channels == "split" and count > 1
    notes = [] if count == 1 or channels == "mix" else [APART if is_apart else MIXED]
    notes = [note.format(count=count) for note in notes]
    streams = [model.live(RATE, classes=classes) for _ in range(count if is_apart else 1)]
    yield Prediction(PATH, None, marks=[*streams[0].marks, *notes])

    def by_channel() -> Iterator[tuple[int, Iterable[Prediction]]]:
        wanted: decoding.Channel = "all" if is_apart else None
        for block in decoding.live(chain(before, stretches), pipe.NAME, wanted):
            rows = np.broadcast_to(block.T, (len(streams), len(block)))
            yield from enumerate(map(LiveStream.predictions, streams, rows), 1)
        yield from enumerate(map(LiveStream.last_predictions, streams), 1)

    closing = [SILENT]
    for channel, ended in by_channel():
        for prediction in ended:
            closing = []
            segment = replace(prediction.segments[0], channel=channel if is_apart else None)
            marks = [*prediction.marks, *notes]
            yield replace(prediction, path=PATH, segments=[segment], marks=marks)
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
