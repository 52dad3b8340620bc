"""Labelling audio while it arrives, with the segmenter and the model that label a file."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from ser.audio import RATE, chunks
from ser.errors import SerError
from ser.prediction.inference import Inference
from ser.prediction.recording import Recording
from ser.prediction.results import Prediction, Segment
from ser.prediction.segmenting import Segmenter, Utterance


class LiveStream:
    """One channel of live audio. It has no thread of its own, and keeps only the last seconds.

    Any thread may call it, but one at a time. The model runs on that thread.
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

    @property
    def lacking_seconds(self) -> float:
        """No segment ends within this much more audio, so a caller may gather it in one chunk."""
        return (self._segmenter.lacking - self._decoder.held) / RATE

    def feed(self, chunk: Any) -> list[Segment]:
        """The segments that have ended with this chunk."""
        return [each.segments[0] for each in self.predictions(chunk)]

    def close(self) -> list[Segment]:
        """The segments that the end of the audio cuts short."""
        return [each.segments[0] for each in self.last_predictions()]

    def segments(self, given: Any) -> Iterator[Segment]:
        """Feed all the chunks and close, yielding each segment as it ends."""
        for chunk in chunks.series(given):
            yield from (each.segments[0] for each in self.predictions(chunk))
        yield from self.close()

    def predictions(self, chunk: Any) -> Iterator[Prediction]:
        """`feed`, with each segment in a prediction of its own, which has its marks."""
        if self._is_closed:
            raise SerError(f"{chunks.NAME} has been closed. Start another with `model.live`.")
        blocks = self._decoder.blocks(chunk)
        return self._labelled(chain.from_iterable(map(self._segmenter.push, blocks)))

    def last_predictions(self) -> Iterator[Prediction]:
        """`close`, in the same form."""
        if self._is_closed:
            return iter(())
        self._is_closed = True
        return self._labelled(self._segmenter.push(self._decoder.rest()) + self._segmenter.finish())

    def _labelled(self, utterances: Iterable[Utterance]) -> Iterator[Prediction]:
        alone = ((Recording(None), [utterance]) for utterance in utterances)
        for recording in self._inference.on_utterances(alone):
            prediction = self._predict(recording)
            self._marks.update(dict.fromkeys(prediction.marks))
            yield prediction
