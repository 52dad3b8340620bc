"""Running a model on each utterance of many recordings."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ser.audio import formats, sources
from ser.compute.work import map_files
from ser.core.cache import Arrays
from ser.core.state import Clip
from ser.errors import SerError
from ser.metadata.segments.rows import Assignment
from ser.prediction.cutting import Cutting
from ser.prediction.extractor import BundleExtractor
from ser.prediction.recording import Recording
from ser.prediction.segmenting import Utterance


@dataclass(frozen=True)
class Inference:
    extractor: BundleExtractor
    head: Callable[[Clip], Arrays]
    """From an utterance's features to its outputs, such as `probabilities`."""

    sample_rate: float | None = None
    cutting: Cutting = field(default_factory=Cutting)

    def run(self, given: Iterable[Any]) -> Iterator[Recording]:
        """Each of `given` is a folder, or a recording in a form that `sources.opened` takes."""
        return map_files(self._run, expanded(given), self.extractor.work())

    def _run(self, files: Iterable[tuple[Any, Any]]) -> Iterator[Recording]:
        return self.on_utterances(self._segmented(*file) for file in files)

    def on_utterances(
        self, segmented: Iterable[tuple[Recording, Iterable[Utterance]]]
    ) -> Iterator[Recording]:
        return by_recording(segmented, lambda cut: map(self.head, self.extractor.features(cut)))

    def _segmented(self, source: Any, content: Any) -> tuple[Recording, Iterator[Utterance]]:
        recording = Recording(str(source) if isinstance(source, Path) else None)
        name = sources.name_of(source)

        def cut() -> Iterator[Utterance]:
            if is_folder(content):
                raise SerError(f"{name} holds no audio or video files.")
            with sources.opened(content, self.sample_rate, name) as read:
                yield from self.cutting.utterances(read, recording, name)

        return recording, cut()


def by_recording(
    segmented: Iterable[tuple[Recording, Iterable[Utterance]]],
    model: Callable[[Iterator[Utterance]], Iterator[Arrays]],
) -> Iterator[Recording]:
    """Give `model` all utterances as one stream, and yield each recording once it is complete."""
    waiting: deque[Recording] = deque()

    def all_utterances() -> Iterator[Utterance]:
        for recording, cut in segmented:
            waiting.append(recording)
            try:
                for utterance in cut:
                    recording.spans.append(utterance.span)
                    yield utterance
            except SerError as error:
                recording.error = str(error)

    for outputs in model(all_utterances()):
        next(r for r in waiting if len(r.outputs) < len(r.spans)).outputs.append(outputs)
        # The newest recording may have more utterances to come.
        while len(waiting) > 1 and len(waiting[0].outputs) == len(waiting[0].spans):
            yield waiting.popleft()
    yield from waiting


def segments_of(
    given: Iterable[Any], segments: Any, columns: Mapping[str, Any] | None = None
) -> Assignment:
    """Read the user's own segments, and share them out among these recordings and folders."""
    from ser.metadata.segments.assignment import assign

    return assign(segments, list(map(sources.name_of, expanded(given))), columns)


def is_folder(source: Any) -> bool:
    # Unlike pathlib's, this test does not raise on a name that is too long.
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112


def expanded(given: Iterable[Any]) -> Iterator[Any]:
    """Replace each folder with its recordings. An empty folder stays, so that it gets an error."""
    for source in given:
        if isinstance(source, str | os.PathLike):
            yield from (is_folder(source) and formats.find(Path(source))) or [Path(source)]
        else:
            yield source
