"""A picture of the timelines of recordings."""

import textwrap
import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from ser.core.files import atomic
from ser.core.text import printable
from ser.errors import SerError
from ser.prediction.results import NO_SPEECH, Prediction, Segment, Summary, Vocabulary

FORMATS = (".png", ".svg", ".pdf")
MOST_RECORDINGS, MOST_LANES = 20, 40
LONGEST_NAME = 30
SIGNATURE = b"Matplotlib v"
"""In the metadata of each format, and so in the pictures of every version of ser."""
# In inches.
WIDTH, FRAME, CLASS_ROW, LANE, RATING, NOTE = 11, 0.9, 0.3, 0.5, 1.2, 0.16
NOTE_LETTERS = 150
OUTLINE = "0.5"
"""A segment with no speech is hollow, as a pale class may be grey too."""
VOICE_COLOURS = ("#1b3a6b", "#b35806", "#2d7d46", "#8e3b8e", "#555555", "#0e8a96")


def check_picture(path: Path) -> None:
    import matplotlib  # noqa: F401  (an install for prediction lacks it, which should show now)

    if path.suffix.lower() not in FORMATS:
        raise SerError(f"Cannot draw {path}. End its name with one of {', '.join(FORMATS)}.")
    if path.exists() and not (path.is_file() and SIGNATURE in path.read_bytes()):
        raise SerError(f"{path} exists, and ser did not draw it. Choose another name.")


def draw_timelines(predictions: Sequence[Prediction], vocabulary: Vocabulary, path: Path) -> None:
    """Each recording gets a panel for its labels or its speakers, and one for each rating."""
    from matplotlib.figure import Figure

    _check_size(predictions, path)
    heights = [_heights(prediction, vocabulary) for prediction in predictions]
    sizes, notes = [FRAME + sum(own) for own in heights], _notes(predictions, vocabulary)
    figure = Figure(figsize=(WIDTH, sum(sizes) + NOTE * (len(notes) + 1)), layout="constrained")
    grid = figure.add_gridspec(len(predictions), height_ratios=list(map(sum, heights)))
    for at, (prediction, own) in enumerate(zip(predictions, heights, strict=True)):
        rows = grid[at].subgridspec(len(own), 1, height_ratios=own)
        _draw(list(rows.subplots(sharex=True, squeeze=False)[:, 0]), prediction, vocabulary)
    figure.supxlabel("\n".join(notes), fontsize="small", parse_math=False)
    with atomic(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A box stands for the letter.
        figure.savefig(scratch, dpi=120)


def _check_size(predictions: Sequence[Prediction], path: Path) -> None:
    if not 0 < len(predictions) <= MOST_RECORDINGS:
        raise SerError(
            f"{path} was not drawn: a picture shows 1 to {MOST_RECORDINGS} timelines, and there "
            f"are {len(predictions)}. A clip of one utterance has no timeline without --timeline."
        )
    if (lanes := max(len(prediction.summaries) for prediction in predictions)) > MOST_LANES:
        raise SerError(
            f"{path} was not drawn: a recording has {lanes:,} speakers, and a picture shows up "
            f"to {MOST_LANES}. Check the speakers in --segments."
        )


def _heights(prediction: Prediction, vocabulary: Vocabulary) -> list[float]:
    top = LANE * len(prediction.summaries) or CLASS_ROW * len(vocabulary.classes)
    return ([top] if top else []) + [RATING] * len(vocabulary.ratings)


def _notes(predictions: Sequence[Prediction], vocabulary: Vocabulary) -> list[str]:
    keys = ["Paler bars are less certain."] if vocabulary.classes else []
    if vocabulary.ratings:
        keys.append("A band is a rating's 90% interval.")
    marks = dict.fromkeys(printable(mark) for each in predictions for mark in each.marks)
    lines = [" ".join(keys), *(f"Note: {mark}." for mark in marks)]
    return [part for line in lines for part in textwrap.wrap(line, NOTE_LETTERS)]


def _draw(panels: list[Any], prediction: Prediction, vocabulary: Vocabulary) -> None:
    voices = [
        [s for s in prediction.segments if (s.channel, s.speaker) == (own.channel, own.speaker)]
        for own in prediction.summaries
    ]
    if voices:
        _lanes(panels[0], prediction.summaries, voices, vocabulary.classes)
    elif vocabulary.classes:
        _class_rows(panels[0], prediction.segments, vocabulary.classes)
    for axes, name in zip(panels[::-1], vocabulary.ratings[::-1], strict=False):
        _rating(axes, voices or [prediction.segments], name)
    title = printable(Path(prediction.path or "").name)
    panels[0].set_title(title, loc="left", parse_math=False)
    panels[-1].set(xlim=(0, prediction.duration), xlabel="Seconds")


def _class_rows(axes: Any, segments: Sequence[Segment], classes: Sequence[str]) -> None:
    for row, name in enumerate(classes):
        own = [segment for segment in segments if segment.label == name]
        _bars(axes, own, row, [_class_colour(segment, classes) for segment in own])
    axes.set_yticks(range(len(classes)), classes, parse_math=False)
    axes.set_ylim(len(classes) - 0.5, -0.5)


def _lanes(
    axes: Any, summaries: Sequence[Summary], voices: list[list[Segment]], classes: Sequence[str]
) -> None:
    from matplotlib.patches import Patch

    for row, (own, voice) in enumerate(zip(voices, cycle(VOICE_COLOURS))):
        colours = (_class_colour(s, classes) if s.label else voice for s in own)
        _bars(axes, own, row, list(colours))
    axes.set_yticks(range(len(voices)), list(map(_caption, summaries)), parse_math=False)
    axes.set_ylim(len(voices) - 0.5, -0.5)
    for text, voice in zip(axes.get_yticklabels(), cycle(VOICE_COLOURS)):
        text.set_color(voice)
    given = {segment.label for own in voices for segment in own}
    shown = {name: _colour_of(name, classes) for name in [*classes, NO_SPEECH] if name in given}
    if shown:
        patches = [Patch(facecolor=colour, edgecolor=OUTLINE) for colour in shown.values()]
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        columns = -(-len(shown) // (2 * len(voices) + 1))
        legend = axes.legend(
            patches, shown, ncols=columns, frameon=False, fontsize="small", **place
        )
        for text in legend.get_texts():
            text.set_parse_math(False)


def _rating(axes: Any, voices: list[list[Segment]], name: str) -> None:
    from matplotlib.collections import PolyCollection

    for segments, colour in zip(voices, cycle(VOICE_COLOURS)):
        rated = [segment for segment in segments if segment.ratings]
        starts, ends = [s.start for s in rated], [s.end for s in rated]
        lows, highs = ([s.rating_intervals[name][side] for s in rated] for side in (0, 1))
        values = [segment.ratings[name] for segment in rated]
        bands = [
            [(start, low), (start, high), (end, high), (end, low)]
            for start, end, low, high in zip(starts, ends, lows, highs, strict=True)
        ]
        axes.add_collection(PolyCollection(bands, facecolors=colour, alpha=0.2, snap=False))
        axes.hlines(values, starts, ends, colour, linewidth=2)
    axes.set_ylabel(printable(name), parse_math=False)


def _bars(axes: Any, segments: Sequence[Segment], row: int, colours: list[Any]) -> None:
    spans = [(segment.start, segment.end - segment.start) for segment in segments]
    edges = [OUTLINE if segment.label == NO_SPEECH else "none" for segment in segments]
    axes.broken_barh(spans, (row - 0.4, 0.8), facecolors=colours, edgecolors=edges, snap=False)


def _class_colour(segment: Segment, classes: Sequence[str]) -> tuple[str, float]:
    label = str(segment.label)
    return _colour_of(label, classes), segment.probabilities.get(label, 1)


def _colour_of(label: str, classes: Sequence[str]) -> str:
    return f"C{classes.index(label)}" if label in classes else "white"


def _caption(summary: Summary) -> str:
    name = printable(summary.name)
    name = (
        name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}\N{HORIZONTAL ELLIPSIS}"
    )
    return f"{name}\n{', '.join(filter(None, [summary.label, f'{summary.seconds:.0f} s']))}"
