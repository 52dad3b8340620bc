"""From recordings to a row of values for each piece of speech, here or on a cluster."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import formats, sources
from ser.compute.cluster import cluster_address, on_cluster
from ser.compute.parallel import Done, parallel_map
from ser.compute.torch_internals import use_one_core
from ser.core.state import Clip
from ser.errors import SerError
from ser.prediction.listener import Listener
from ser.prediction.pieces import pieces
from ser.prediction.segmenting import Piece, Span


@dataclass
class Heard:
    """A recording's pieces, with a row of values for each."""

    path: str | None
    spans: list[Span] = field(default_factory=list)
    rows: list[np.ndarray] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    cut: bool = False


@dataclass(frozen=True)
class Hearing:
    listener: Listener
    score: Callable[[Clip], np.ndarray]
    sample_rate: float | None = None

    def recordings(self, given: Iterable[Any]) -> Iterator[Heard]:
        """Each of `given` is a folder, or a recording in a form that `sources.blocks` takes."""
        recordings = _expanded(given)
        if cluster_address():
            paths = list(recordings)
            if len(paths) > 1 and all(isinstance(path, Path) for path in paths):
                pool = partial(on_cluster, networks=self.listener.has_networks())
                return parallel_map(self._sent_file, map(self._to_send, paths), pool)
            return self._here(paths)
        return self._here(recordings)

    def _here(self, recordings: Iterable[Any]) -> Iterator[Heard]:
        """Extract the pieces of all recordings in parallel, and yield each recording when done."""
        waiting: deque[Heard] = deque()
        owners: deque[Heard] = deque()

        def all_pieces() -> Iterator[Piece]:
            for recording in recordings:
                heard = Heard(str(recording) if isinstance(recording, Path) else None)
                waiting.append(heard)
                try:
                    for piece in self._pieces(recording, heard.notes):
                        heard.spans.append(piece.span)
                        owners.append(heard)
                        yield piece
                except SerError as error:
                    heard.error = str(error)
                heard.cut = True

        for clip in self._features(all_pieces()):
            owners.popleft().rows.append(self.score(clip))
            while waiting and waiting[0].cut and len(waiting[0].rows) == len(waiting[0].spans):
                yield waiting.popleft()
        yield from waiting

    def _pieces(self, recording: Any, notes: list[str]) -> Iterator[Piece]:
        if is_folder(recording):
            raise SerError(f"{recording} holds no audio or video files.")
        blocks = sources.blocks(recording, self.sample_rate, notes)
        return pieces(blocks, sources.name_of(recording))

    def _features(self, cut: Iterator[Piece]) -> Iterator[Clip]:
        first = list(islice(cut, 2))
        if len(first) < 2:  # A lone clip gets all the cores.
            return map(self.listener, first)
        return parallel_map(self._on_one_core, chain(first, cut))

    def _on_one_core(self, piece: Piece) -> Clip:
        use_one_core()
        return self.listener(piece)

    def _to_send(self, path: Path) -> tuple[Path, np.ndarray] | Done:
        """Workers get whole files, so they need no shared disk and do the decoding too."""
        try:
            return path, np.asarray(np.memmap(path, mode="r"))
        except (OSError, ValueError):  # Reading it here says what is wrong.
            return Done(next(self._here([path])))

    def _sent_file(self, sent: tuple[Path, np.ndarray]) -> Heard:
        path, content = sent
        self.listener.verify()
        with tempfile.NamedTemporaryFile(suffix=path.suffix) as copy:
            content.tofile(copy)
            (heard,) = self._here([Path(copy.name)])
        error = heard.error and heard.error.replace(copy.name, str(path))
        notes = [note.replace(copy.name, str(path)) for note in heard.notes]
        return replace(heard, path=str(path), notes=notes, error=error)


def is_folder(source: Any) -> bool:
    # Unlike pathlib's, this test does not raise on a name that is too long.
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112


def _expanded(given: Iterable[Any]) -> Iterator[Any]:
    """With each folder's recordings in its place. An empty folder stays, to be named."""
    for source in given:
        if isinstance(source, str | os.PathLike):
            yield from (is_folder(source) and formats.find(Path(source))) or [Path(source)]
        else:
            yield source
