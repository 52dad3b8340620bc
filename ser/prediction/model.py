"""A loaded bundle."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, overload

import numpy as np

from ser import audio
from ser.bundle import read_bundle
from ser.errors import SerError
from ser.models import adaptation, best, systems
from ser.models.state import part
from ser.parallel import parallel_map, use_one_core
from ser.prediction.listener import Listener
from ser.prediction.pieces import Piece, expand, pieces, pieces_of_file
from ser.prediction.results import NO_SPEECH, Prediction, Segment

PathLike = str | os.PathLike[str]
Source = tuple[str | None, Iterable[Piece]]
Score = Callable[[dict[str, np.ndarray]], np.ndarray]
WHOLE_SECONDS = 30
SYNTHETIC = "the model was trained on synthetic audio"
ADAPTED = "adapted to one speaker, which reads unlabelled test audio"


@dataclass
class Heard:
    """A recording's pieces, as (start, seconds), with a row of values for each."""

    path: str | None
    spans: list[tuple[float | None, float]] = field(default_factory=list)
    rows: list[np.ndarray] = field(default_factory=list)
    error: str | None = None
    cut: bool = False


class Model:
    def __init__(self, folder: PathLike) -> None:
        self._bundle, self._state = read_bundle(Path(folder))
        self._listener = Listener.of(self._bundle, Path(folder))
        self._longest_whole = max(WHOLE_SECONDS, self._bundle.longest_clip_seconds)
        self.classes = sorted(self._bundle.classes)

    @overload
    def predict(
        self, source: np.ndarray, sample_rate: float, *, adapt: bool = ...
    ) -> Prediction: ...

    @overload
    def predict(self, source: PathLike | Sequence[PathLike], *, adapt: bool = ...) -> Any: ...

    def predict(
        self, source: Any, sample_rate: float | None = None, *, adapt: bool = False
    ) -> Prediction | list[Prediction]:
        """One prediction for a file or an array; a list for a folder or a list of paths.

        One bad file raises `SerError`. In a list, it gets an `error` and the others their labels.
        With `adapt`, all the audio is taken to be one speaker's.
        """
        is_path = isinstance(source, str | os.PathLike)
        if sample_rate is not None and not is_path:
            signal = audio.from_array(source, sample_rate)
            cut = pieces(iter([signal]), "The array", self._longest_whole)
            (prediction,) = self._label([(None, cut)], adapt)
        elif is_path and not Path(source).is_dir():
            (prediction,) = self.stream([source], adapt=adapt)
        else:
            return list(self.stream([source] if is_path else source, adapt=adapt))
        if prediction.error:
            raise SerError(prediction.error)
        return prediction

    def stream(self, paths: Iterable[PathLike], *, adapt: bool = False) -> Iterator[Prediction]:
        """Yield the predictions for files and folders as they are made."""
        files = expand(paths)
        return self._label(((str(f), pieces_of_file(f, self._longest_whole)) for f in files), adapt)

    def _label(self, sources: Iterable[Source], adapt: bool) -> Iterator[Prediction]:
        marks = [SYNTHETIC] * self._bundle.held_out["synthetic"] + [ADAPTED] * adapt
        recordings = self._adapted(sources) if adapt else self._unadapted(sources)
        return (replace(self._prediction(heard), marks=list(marks)) for heard in recordings)

    def _unadapted(self, sources: Iterable[Source]) -> Iterator[Heard]:
        return self._hear(sources, partial(systems.probabilities, self._bundle.system, self._state))

    def _adapted(self, sources: Iterable[Source]) -> Iterator[Heard]:
        if self._bundle.system != "best":
            raise SerError(
                f"Adaptation needs a model of `best`, and this is one of `{self._bundle.system}`. "
                "Set export.system to best and run `dvc repro`."
            )
        state = part(self._state, "best")

        def head_scores(clip: dict[str, np.ndarray]) -> np.ndarray:
            return best.head_scores(state, {name: values[None] for name, values in clip.items()})[0]

        recordings = list(self._hear(sources, head_scores))
        scores = [row for heard in recordings for row in heard.rows]
        chances = iter(adaptation.adapted(state, np.array(scores)) if scores else [])
        return (replace(heard, rows=list(islice(chances, len(heard.rows)))) for heard in recordings)

    def _hear(self, sources: Iterable[Source], score: Score) -> Iterator[Heard]:
        """Extract the pieces of all recordings in parallel, and yield each recording when done."""
        waiting: deque[Heard] = deque()
        owners: deque[Heard] = deque()

        def signals() -> Iterator[np.ndarray]:
            for path, cut in sources:
                waiting.append(heard := Heard(path))
                try:
                    for piece in cut:
                        heard.spans.append((piece.start, len(piece.signal) / audio.RATE))
                        owners.append(heard)
                        yield piece.signal
                except SerError as error:
                    heard.error = str(error)
                heard.cut = True

        for clip in self._features(signals()):
            owners.popleft().rows.append(score(clip))
            while waiting and waiting[0].cut and len(waiting[0].rows) == len(waiting[0].spans):
                yield waiting.popleft()
        yield from waiting

    def _features(self, signals: Iterator[np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
        first = list(islice(signals, 2))
        if len(first) < 2:  # A lone clip gets all the cores.
            return map(self._listener, first)
        return parallel_map(partial(_on_one_core, self._listener), chain(first, signals))

    def _prediction(self, heard: Heard) -> Prediction:
        if heard.error or not heard.rows:
            return Prediction(heard.path, None if heard.error else NO_SPEECH, error=heard.error)
        segments = [
            Segment(round(start, 3), round(start + seconds, 3), *self._named(row))
            for (start, seconds), row in zip(heard.spans, heard.rows, strict=True)
            if start is not None
        ]
        mean = np.average(heard.rows, axis=0, weights=[seconds for _, seconds in heard.spans])
        return Prediction(heard.path, *self._named(mean), segments)

    def _named(self, chances: np.ndarray) -> tuple[str, dict[str, float]]:
        named = dict(sorted(zip(self._bundle.classes, chances.tolist(), strict=True)))
        return self._bundle.classes[chances.argmax()], named


def _on_one_core(listener: Listener, signal: np.ndarray) -> dict[str, np.ndarray]:
    use_one_core()
    return listener(signal)
