"""A loaded bundle."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import sources
from ser.bundle.storage import read_bundle
from ser.core.cache import Arrays
from ser.core.state import Clip
from ser.errors import SerError
from ser.evaluation.marks import ADAPTED, SYNTHETIC
from ser.prediction.extractor import BundleExtractor
from ser.prediction.inference import Inference, Recording, is_folder
from ser.prediction.labelling import prediction_of
from ser.prediction.results import Prediction
from ser.systems import SYSTEMS


class Model:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._bundle, self._state = read_bundle(Path(folder))
        self._system = SYSTEMS[self._bundle.system]
        self._extractor = BundleExtractor(self._bundle, Path(folder))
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
        marks = [SYNTHETIC] if self._bundle.held_out["synthetic"] else []
        if adapt:
            recordings, marks = self._adapted(given, sample_rate), [*marks, ADAPTED]
        else:
            recordings = Inference(self._extractor, self._outputs, sample_rate).run(given)
        return (prediction_of(recording, self._bundle.classes, marks) for recording in recordings)

    def _outputs(self, clip: Clip) -> Arrays:
        return {"probabilities": self._system.probabilities(self._state, clip)}

    def _adapted(self, given: Any, sample_rate: float | None) -> Iterator[Recording]:
        adaptation = self._system.adaptation()

        def scores(clip: Clip) -> Arrays:
            return {"scores": adaptation.scores(self._state, clip)}

        recordings = list(Inference(self._extractor, scores, sample_rate).run(given))
        if outputs := [each for recording in recordings for each in recording.outputs]:
            rows = adaptation.probabilities(self._state, np.array([o["scores"] for o in outputs]))
            for each, row in zip(outputs, rows, strict=True):
                each["probabilities"] = row
        return iter(recordings)
