"""A loaded bundle."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ser.audio import sources
from ser.audio.separation import Mode
from ser.bundle.locate import bundle_folder
from ser.bundle.storage import read_bundle
from ser.core.cache import Arrays
from ser.core.class_names import matched
from ser.core.state import Clip
from ser.errors import SerError, suggestion
from ser.evaluation.marks import SYNTHETIC
from ser.metadata.segments.rows import Assignment
from ser.prediction.adapting import adapted
from ser.prediction.cutting import Cutting
from ser.prediction.embedding import Embedding, embedding_of
from ser.prediction.extractor import BundleExtractor
from ser.prediction.inference import Inference, expanded, is_folder, segments_of
from ser.prediction.labelling import prediction_of
from ser.prediction.live import LiveStream
from ser.prediction.recording import Recording
from ser.prediction.results import Prediction, Segment, Vocabulary
from ser.systems import SYSTEMS

Classes = str | Iterable[str] | None


class Model:
    def __init__(self, folder: str | os.PathLike[str], *, once: bool = False) -> None:
        """A model that labels one recording `once` need not import torch, if that is short."""
        self.folder = folder = bundle_folder(folder)
        self.bundle, self._state = read_bundle(folder)
        self._system = SYSTEMS[self.bundle.system]
        self._extractor = BundleExtractor(self.bundle, folder, once)
        self.classes = sorted(self.bundle.classes)
        self.ratings = self.bundle.ratings

    def predict(
        self,
        source: Any,
        sample_rate: float | None = None,
        *,
        adapt: bool = False,
        classes: Classes = None,
        channels: Mode = "auto",
        segments: Any = None,
        timeline: bool = False,
    ) -> Any:
        """A `Prediction` for one recording; a list of them for a folder or for several recordings.

        A recording is a path, a file's bytes, a binary file object, an array or tensor with its
        `sample_rate`, or Hugging Face's `{"array": ..., "sampling_rate": ...}`. One bad recording
        raises `SerError`. Among several, it gets an `error` and the others their labels.

        `classes` limits the answer. `channels` is "split", "mix", or "auto" to split those that
        hold different speakers. `segments` are your own: a file, a folder of them, a DataFrame or
        a list of (start, end, speaker). `timeline` cuts even a short recording at its pauses.
        With `adapt`, each speaker or channel is one source, and all other audio another.
        """
        cutting: dict[str, Any] = {"channels": channels, "segments": segments, "timeline": timeline}
        predictions = list(
            self.stream(source, sample_rate, adapt=adapt, classes=classes, **cutting)
        )
        if not _is_single(source):
            return predictions
        if predictions[0].error:
            raise SerError(predictions[0].error)
        return predictions[0]

    def stream(
        self,
        paths: Any,
        sample_rate: float | None = None,
        *,
        adapt: bool = False,
        classes: Classes = None,
        channels: Mode = "auto",
        segments: Any = None,
        timeline: bool = False,
    ) -> Iterator[Prediction]:
        """Yield the predictions for recordings and folders as they are made."""
        possible = self._possible(classes)
        label = partial(self._prediction, possible)
        run = partial(self._run, paths, sample_rate, channels, segments, timeline)
        if not adapt:
            return (label(each) for each in run(self._outputs))
        adaptation = self._system.adaptation(self._state)

        def scores(clip: Clip) -> Arrays:
            return self._outputs(clip) | {"scores": adaptation.scores(self._state, clip)}

        recordings = list(run(scores))
        marks = adapted(recordings, adaptation, self._state, possible)
        return (label(each, own) for each, own in zip(recordings, marks, strict=True))

    def listen(
        self, chunks: Any, sample_rate: float | None = None, *, classes: Classes = None
    ) -> Iterator[Segment]:
        """Yield each segment of live audio as it ends. They are those of the same audio in a file.

        A chunk is one channel's samples, any number of them: an array, a tensor, or 16-bit bytes.
        """
        return self.live(sample_rate, classes=classes).segments(chunks)

    def live(self, sample_rate: float | None = None, *, classes: Classes = None) -> LiveStream:
        """`listen` for a program that is handed its chunks: `feed` it each, and then `close` it."""
        label = partial(self._prediction, self._possible(classes))
        return LiveStream(Inference(self._extractor, self._outputs, sample_rate), label)

    def embed(
        self, source: Any, sample_rate: float | None = None, *, channels: Mode = "auto"
    ) -> np.ndarray:
        """A vector for one recording; a row for each of several, or of a folder's in name order.

        A timeline gets the mean of its segments' vectors, and a recording with no speech gets NaN.
        """
        embedded = list(self.embeddings(source, sample_rate, channels=channels))
        if errors := [each.error for each in embedded if each.error]:
            raise SerError("\n".join(errors))
        vectors = [each.vector for each in embedded if each.vector is not None]
        if not vectors:
            raise SerError("There is no speech to embed.")
        missing = np.full_like(vectors[0], np.nan)
        rows = np.stack([missing if each.vector is None else each.vector for each in embedded])
        return rows[0] if _is_single(source) else rows

    def embeddings(
        self,
        paths: Any,
        sample_rate: float | None = None,
        *,
        channels: Mode = "auto",
        segments: Any = None,
        timeline: bool = False,
    ) -> Iterator[Embedding]:
        """Yield each recording's vector with its path, its segments' vectors and any error."""
        recordings = self._run(paths, sample_rate, channels, segments, timeline, self._embedded)
        return map(embedding_of, recordings)

    def adapts_by_speaker(self) -> bool:
        return self._system.adaptation(self._state).is_by_speaker(self._state)

    def limited_to(self, names: Classes) -> list[str]:
        """The model's classes for these names, which may be one text with commas. None is all."""
        if names is None:
            return self.classes
        if not self.classes:
            raise SerError(f"The model has no classes, only ratings: {', '.join(self.ratings)}.")
        listed = names.split(",") if isinstance(names, str) else names
        wanted = [word for name in listed if (word := str(name).strip().lower())]
        matches = matched(wanted, self.classes)
        if unknown := [name for name in wanted if name not in matches]:
            advice = suggestion(unknown[0], self.classes)
            raise SerError(f"The model has no class {unknown[0]}. {advice}")
        if len(set(matches.values())) < 2:
            raise SerError(f"Name two or more of the model's classes: {', '.join(self.classes)}.")
        return sorted(set(matches.values()))

    def _possible(self, classes: Classes) -> np.ndarray:
        return np.isin(self.bundle.classes, self.limited_to(classes))

    def _prediction(
        self, possible: np.ndarray, recording: Recording, marks: Iterable[str] = ()
    ) -> Prediction:
        own = [SYNTHETIC] if self.bundle.held_out["synthetic"] else []
        vocabulary = Vocabulary(self.bundle.classes, self.ratings)
        return prediction_of(recording, vocabulary, [*own, *marks], possible)

    def _run(
        self,
        paths: Any,
        sample_rate: float | None,
        channels: Mode,
        segments: Any,
        timeline: bool,
        head: Callable[[Clip], Arrays],
    ) -> Iterator[Recording]:
        given = [paths] if sources.is_recording(paths) else paths
        if segments is not None and not isinstance(segments, Assignment):
            given = list(expanded(given))
            segments = segments_of(given, segments)
        cutting = Cutting(channels, segments, timeline)
        return Inference(self._extractor, head, sample_rate, cutting).run(given)

    def _outputs(self, clip: Clip) -> Arrays:
        return self._system.predict(self._state, clip)

    def _embedded(self, clip: Clip) -> Arrays:
        """With probabilities, since they help to decide whether a recording is a timeline."""
        embedding = self._system.embedding(self._state, clip).astype(np.float32)
        return self._outputs(clip) | {"embedding": embedding}


def _is_single(source: Any) -> bool:
    return sources.is_recording(source) and not is_folder(source)
