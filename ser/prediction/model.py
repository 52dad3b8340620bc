"""A loaded bundle."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import sources
from ser.bundle.storage import read_bundle
from ser.errors import SerError
from ser.evaluation.marks import ADAPTED, SYNTHETIC
from ser.prediction.hearing import Heard, Hearing, is_folder
from ser.prediction.labelling import prediction_of
from ser.prediction.listener import Listener
from ser.prediction.results import Prediction
from ser.systems import SYSTEMS

PathLike = str | os.PathLike[str]


class Model:
    def __init__(self, folder: PathLike) -> None:
        self._bundle, self._state = read_bundle(Path(folder))
        self._system = SYSTEMS[self._bundle.system]
        self._listener = Listener.of(self._bundle, Path(folder))
        self.classes = sorted(self._bundle.classes)

    def predict(self, source: Any, sample_rate: float | None = None, *, adapt: bool = False) -> Any:
        """A `Prediction` for one recording; a list of them for a folder or for several recordings.

        A recording is a path, a file's bytes, a binary file object, an array or tensor with its
        `sample_rate`, or Hugging Face's `{"array": ..., "sampling_rate": ...}`. One bad recording
        raises `SerError`. Among several, it gets an `error` and the others their labels.
        With `adapt`, all the audio is taken to be one speaker's.
        """
        predictions = list(self.stream(source, sample_rate, adapt=adapt))
        if is_folder(source) or not sources.is_recording(source):
            return predictions
        if predictions[0].error:
            raise SerError(predictions[0].error)
        return predictions[0]

    def stream(
        self, paths: Any, sample_rate: float | None = None, *, adapt: bool = False
    ) -> Iterator[Prediction]:
        """Yield the predictions for recordings and folders as they are made."""
        given = [paths] if sources.is_recording(paths) else paths
        return self._label(self._hearing(adapt, sample_rate).recordings(given), adapt)

    def _hearing(self, adapt: bool, sample_rate: float | None) -> Hearing:
        score = self._system.adaptation().scores if adapt else self._system.probabilities
        return Hearing(self._listener, partial(score, self._state), sample_rate)

    def _label(self, recordings: Iterator[Heard], adapt: bool) -> Iterator[Prediction]:
        marks = [SYNTHETIC] * self._bundle.held_out["synthetic"] + [ADAPTED] * adapt
        recordings = self._adapted(list(recordings)) if adapt else recordings
        return (prediction_of(heard, self._bundle.classes, marks) for heard in recordings)

    def _adapted(self, recordings: list[Heard]) -> Iterator[Heard]:
        adapted = partial(self._system.adaptation().probabilities, self._state)
        scores = [row for heard in recordings for row in heard.rows]
        chances = iter(adapted(np.array(scores)) if scores else [])
        return (replace(heard, rows=list(islice(chances, len(heard.rows)))) for heard in recordings)
