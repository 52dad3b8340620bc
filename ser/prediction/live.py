"""Labelling audio while it arrives, with the segmenter and the model that label a file."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ser.audio import chunks
from ser.errors import SerError
from ser.prediction.inference import Inference, by_recording
from ser.prediction.recording import Recording
from ser.prediction.results import Prediction, Segment
from ser.prediction.segmenting import Segmenter, Utterance


class LiveStream:
    """One channel of live audio. It has no thread of its own, and keeps only the last seconds.

    Any thread may call it, but one at a time. `feed` is `cut`, which is cheap, and then `label`.
    A server may run those apart: `label` is safe beside `cut`, and beside itself.
    """

    def __init__(self, inference: Inference, predict: Callable[[Recording], Prediction]) -> None:
        self._inference, self._predict = inference, predict
        self._decoder, self._segmenter = chunks.ChunkDecoder(inference.sample_rate), Segmenter()
        self._is_closed = False
        self._marks = dict.fromkeys(predict(Recording(None)).marks)

    @property
    def marks(self) -> list[str]:
        """The model's own, and those of any segment so far."""
        return list(self._marks)

    def feed(self, chunk: Any) -> list[Segment]:
        """The segments that have ended with this chunk."""
        return list(self.label(self._cut(chunk)))

    def close(self) -> list[Segment]:
        """The segments that the end of the audio cuts short."""
        return list(self.label(self.cut_last()))

    def segments(self, given: Any) -> Iterator[Segment]:
        """Feed all the chunks and close, yielding each segment as it ends."""
        if chunks.is_chunk(given):
            given = [given]
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise SerError(f"A {type(given).__name__} is no series of chunks. {chunks.FORMS}")
        for chunk in given:
            yield from self.label(self._cut(chunk))
        yield from self.close()

    def cut(self, chunk: Any) -> list[Utterance]:
        """`feed` without the model."""
        return list(self._cut(chunk))

    def cut_last(self) -> list[Utterance]:
        """`close` without the model."""
        if self._is_closed:
            return []
        self._is_closed = True
        return self._segmenter.push(self._decoder.rest()) + self._segmenter.finish()

    def label(self, utterances: Iterable[Utterance]) -> Iterator[Segment]:
        """A lone utterance runs on the calling thread, with as many cores as torch has there."""
        extractor, head = self._inference.extractor, self._inference.head
        alone = ((Recording(None), [utterance]) for utterance in utterances)
        for recording in by_recording(alone, lambda cut: map(head, extractor.features(cut))):
            prediction = self._predict(recording)
            self._marks.update(dict.fromkeys(prediction.marks))
            yield from prediction.segments

    def _cut(self, chunk: Any) -> Iterator[Utterance]:
        if self._is_closed:
            raise SerError(f"{chunks.NAME} has been closed. Start another with `model.live`.")
        for block in self._decoder.blocks(chunk):
            yield from self._segmenter.push(block)
