"""A picture of the timelines of recordings."""

from collections.abc import Sequence
from pathlib import Path

from ser.core.files import atomic
from ser.core.text import printable
from ser.errors import SerError
from ser.prediction.results import Prediction

FORMATS = (".png", ".svg", ".pdf")
MOST_RECORDINGS = 20


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise SerError(f"Cannot draw {path}. End its name with one of {', '.join(FORMATS)}.")


def draw_timelines(predictions: Sequence[Prediction], classes: Sequence[str], path: Path) -> None:
    from matplotlib.figure import Figure

    if not 0 < len(predictions) <= MOST_RECORDINGS:
        raise SerError(
            f"{path} was not drawn: a picture shows 1 to {MOST_RECORDINGS} timelines, and "
            f"there are {len(predictions)}. A clip of one utterance has no timeline."
        )
    height = (1.1 + 0.3 * len(classes)) * len(predictions) + 0.3
    figure = Figure(figsize=(11, height), layout="constrained")
    panels = figure.subplots(len(predictions), squeeze=False)[:, 0]
    for axes, prediction in zip(panels, predictions, strict=True):
        for row, name in enumerate(classes):
            own = [segment for segment in prediction.segments if segment.label == name]
            colours = [(f"C{row}", segment.probabilities[name]) for segment in own]
            spans = [(segment.start, segment.end - segment.start) for segment in own]
            axes.broken_barh(spans, (row - 0.4, 0.8), facecolors=colours, snap=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
        axes.set(xlim=(0, None), ylim=(len(classes) - 0.5, -0.5))
        axes.set_xlabel("Seconds")
        axes.set_title(printable(Path(prediction.path or "").name), loc="left", parse_math=False)
    marks = dict.fromkeys(printable(mark) for p in predictions for mark in p.marks)
    notes = ["Paler bars are less certain.", *(f"Note: {mark}." for mark in marks)]
    figure.supxlabel("\n".join(notes), fontsize="small", parse_math=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=120)
