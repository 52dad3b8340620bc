"""Labelling recordings into a destination."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from ser.core.text import print_error
from ser.errors import SerError
from ser.metadata.annotations.names import JOURNAL
from ser.prediction.batch.destination import Destination
from ser.prediction.batch.journal import Journal, open_journal
from ser.prediction.batch.resuming import resumed
from ser.prediction.batch.table_file import TableFile
from ser.prediction.batch.timeline_files import TimelineFiles, timeline_names
from ser.prediction.inference import expanded
from ser.prediction.model import Model
from ser.prediction.output import SUFFIXES, TIMELINES, WRITERS
from ser.prediction.output.tables import standard_output
from ser.prediction.picture import draw_timelines
from ser.prediction.results import Prediction, Vocabulary


def run_batch(
    model: Model,
    paths: Sequence[Path],
    options: dict[str, Any],
    destination: Destination,
    picture: Path | None = None,
) -> None:
    """`options` are those of `Model.stream`. Bad recordings raise only at the end."""
    vocabulary = Vocabulary(model.limited_to(options["classes"]), model.ratings)
    found = [(path, given) for given in paths for path in expanded([given])]
    recordings = [path for path, _ in found]
    if destination.format in TIMELINES and not destination.folder and len(recordings) > 1:
        raise SerError(
            f"A {destination.format} file holds one recording, and there are {len(recordings):,}. "
            "Give --out FOLDER."
        )
    faults, timelines = [], []

    def labelled(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        for prediction in predictions:
            if prediction.error:
                faults.append(prediction.error)
                print_error(prediction.error)
                continue
            if picture and prediction.segments:
                timelines.append(prediction)
            yield prediction

    with ExitStack() as stack:
        if out := destination.file or destination.folder:
            journal = stack.enter_context(open_journal(_journal_path(destination, out)))
            files = _files(destination, out, dict(found), journal)
            predictions = labelled(resumed(model, recordings, options, journal))
            # A mistyped name, or an archive that is not mounted, must not empty the last results.
            if (first := next(predictions, None)) is None:
                raise SerError(f"No recording could be labelled, so {out} was not written.")
            faults += files.write(chain([first], predictions), vocabulary)
            print(f"The results are in {out}.", file=sys.stderr)
        else:
            _print(labelled(model.stream(recordings, **options)), vocabulary, destination.format)
    if picture:
        draw_timelines(timelines, vocabulary, picture)
    if faults:
        raise SerError(f"{len(faults)} file(s) could not be labelled.")


def _print(predictions: Iterable[Prediction], vocabulary: Vocabulary, output_format: str) -> None:
    out = standard_output()
    if output_format in TIMELINES:
        out.writelines(TIMELINES[output_format](each, vocabulary) for each in predictions)
    else:
        WRITERS[output_format](predictions, vocabulary, out)


def _journal_path(destination: Destination, out: Path) -> Path:
    if destination.format in TIMELINES:
        return (destination.folder or out.parent) / JOURNAL
    return out.with_name(f".{out.name}.ser")


def _files(
    destination: Destination, out: Path, given: dict[Path, Path], journal: Journal
) -> TableFile | TimelineFiles:
    """`given` is the argument under which each recording was found."""
    if destination.format not in TIMELINES:
        return TableFile(out, destination.format, journal)
    if destination.file:
        return TimelineFiles(
            out.parent, dict.fromkeys(given, out.name), destination.format, journal
        )
    sources = {path: path / ".." if path == own else own for path, own in given.items()}
    names = timeline_names(sources, out, SUFFIXES[destination.format])
    return TimelineFiles(out, names, destination.format, journal)
