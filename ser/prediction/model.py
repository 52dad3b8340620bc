"""A loaded bundle."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, overload

import numpy as np

from ser.audio import decoding
from ser.bundle import read_bundle
from ser.errors import SerError
from ser.models import adaptation, best, systems
from ser.models.state import State, part
from ser.prediction.hearing import Clip, Heard, Hearing
from ser.prediction.listener import Listener
from ser.prediction.pieces import expand, pieces
from ser.prediction.results import NO_SPEECH, Prediction, Segment

PathLike = str | os.PathLike[str]
WHOLE_SECONDS = 30
SYNTHETIC = "the model was trained on synthetic audio"
ADAPTED = "adapted to one speaker, which reads unlabelled test audio"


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
            signal = decoding.from_array(source, sample_rate)
            cut = pieces(iter([signal]), "The array", self._longest_whole)
            (prediction,) = self._label(self._hearing(adapt).sources([(None, cut)]), adapt)
        elif is_path and not Path(source).is_dir():
            (prediction,) = self.stream([source], adapt=adapt)
        else:
            return list(self.stream([source] if is_path else source, adapt=adapt))
        if prediction.error:
            raise SerError(prediction.error)
        return prediction

    def stream(self, paths: Iterable[PathLike], *, adapt: bool = False) -> Iterator[Prediction]:
        """Yield the predictions for files and folders as they are made."""
        return self._label(self._hearing(adapt).files(expand(paths)), adapt)

    def _hearing(self, adapt: bool) -> Hearing:
        if adapt and self._bundle.system != "best":
            raise SerError(
                f"Adaptation needs a model of `best`, and this is one of `{self._bundle.system}`. "
                "Set export.system to best and run `dvc repro`."
            )
        score = _head_scores if adapt else partial(systems.probabilities, self._bundle.system)
        return Hearing(self._listener, partial(score, self._state), self._longest_whole)

    def _label(self, recordings: Iterator[Heard], adapt: bool) -> Iterator[Prediction]:
        marks = [SYNTHETIC] * self._bundle.held_out["synthetic"] + [ADAPTED] * adapt
        recordings = self._adapted(list(recordings)) if adapt else recordings
        return (replace(self._prediction(heard), marks=list(marks)) for heard in recordings)

    def _adapted(self, recordings: list[Heard]) -> Iterator[Heard]:
        state = part(self._state, "best")
        scores = [row for heard in recordings for row in heard.rows]
        chances = iter(adaptation.adapted(state, np.array(scores)) if scores else [])
        return (replace(heard, rows=list(islice(chances, len(heard.rows)))) for heard in recordings)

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


def _head_scores(state: State, clip: Clip) -> np.ndarray:
    groups = {name: values[None] for name, values in clip.items()}
    return best.head_scores(part(state, "best"), groups)[0]
