"""Labelling a pipe's channels, mixed or apart, though it cannot be read to its end to decide."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ser.audio import channels, decoding, pipe, separation
from ser.audio.clock import Stretch
from ser.audio.excerpts import excerpts
from ser.prediction.live import LiveStream
from ser.prediction.results import Prediction

KEPT_SECONDS = 30
"""Ample for a segment, and for the wait until it is known to have ended."""
MIXED = "its {count} channels are mixed: if they hold different speakers, give --channels split"
APART = "its {count} channels are labelled apart, with any crosstalk removed"


def live_predictions(
    sound: Iterator[Stretch],
    count: int,
    mode: separation.Mode,
    new_stream: Callable[[], LiveStream],
) -> Iterator[Prediction]:
    """One for each segment, as it ends. In stereo, `auto` goes by the first speech."""

    def mixed(stretches: Iterable[Stretch]) -> Iterator[Prediction]:
        stream = new_stream()
        for block in decoding.live(stretches, pipe.NAME, None):
            yield from stream.predictions(block)
        yield from stream.last_predictions()

    def apart(stretches: Iterable[Stretch]) -> Iterator[Prediction]:
        streams = dict(enumerate((new_stream() for _ in range(count)), 1))
        for rows in separation.live_tracks(_unmixed(stretches), count):
            for (channel, stream), samples in zip(streams.items(), rows, strict=True):
                yield from _on(channel, stream.predictions(samples))
        for channel, stream in streams.items():
            yield from _on(channel, stream.last_predictions())

    if count == 1 or mode == "mix":
        return mixed(sound)
    if mode == "split":
        return _marked(apart(sound), APART.format(count=count))
    if count > 2:
        return _marked(mixed(sound), MIXED.format(count=count))
    recent = _Recent(sound)
    mix = mixed(recent)
    first = list(islice(mix, 1))
    if not first or _is_balanced(recent.kept):
        return _marked(chain(first, mix), MIXED.format(count=count))
    again = chain([Stretch(recent.forgotten)], recent.kept, sound)
    return _marked(apart(again), APART.format(count=count))


class _Recent:
    """Passes sound on, and keeps its last seconds."""

    def __init__(self, sound: Iterator[Stretch]) -> None:
        self._sound, self.kept, self.forgotten = sound, deque[Stretch](), 0.0

    def __iter__(self) -> Iterator[Stretch]:
        passed = 0.0
        for stretch in self._sound:
            while self.kept and passed - self.forgotten - self.kept[0].seconds > KEPT_SECONDS:
                self.forgotten += self.kept.popleft().seconds
            self.kept.append(stretch)
            passed += stretch.seconds
            yield stretch


def _is_balanced(stereo: Iterable[Stretch]) -> bool:
    return channels.compare(excerpts(_unmixed(stereo), 2, range(2)), 2).is_balanced()


def _unmixed(sound: Iterable[Stretch]) -> Iterator[np.ndarray]:
    return decoding.live(sound, pipe.NAME, decoding.ALL)


def _on(channel: int, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    for each in predictions:
        yield replace(each, segments=[replace(each.segments[0], channel=channel)])


def _marked(predictions: Iterable[Prediction], mark: str) -> Iterator[Prediction]:
    return (replace(each, marks=[*each.marks, mark]) for each in predictions)
