"""From recordings to a row of values for each piece of speech, here or on a cluster."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ser.cluster import cluster_address, on_cluster
from ser.errors import SerError
from ser.parallel import Done, parallel_map, use_one_core
from ser.prediction.listener import Listener
from ser.prediction.pieces import Piece, pieces_of_file
from ser.settings import RATE

Source = tuple[str | None, Iterable[Piece]]
Clip = dict[str, np.ndarray]


@dataclass
class Heard:
    """A recording's pieces, as (start, seconds), with a row of values for each."""

    path: str | None
    spans: list[tuple[float | None, float]] = field(default_factory=list)
    rows: list[np.ndarray] = field(default_factory=list)
    error: str | None = None
    cut: bool = False


@dataclass(frozen=True)
class Hearing:
    listener: Listener
    score: Callable[[Clip], np.ndarray]
    longest_whole: float

    def files(self, paths: Sequence[Path]) -> Iterator[Heard]:
        if len(paths) > 1 and cluster_address():
            pool = partial(on_cluster, networks=self.listener.has_networks())
            return parallel_map(self._sent_file, map(self._to_send, paths), pool)
        return self.sources((str(p), pieces_of_file(p, self.longest_whole)) for p in paths)

    def sources(self, sources: Iterable[Source]) -> Iterator[Heard]:
        """Extract the pieces of all recordings in parallel, and yield each recording when done."""
        waiting: deque[Heard] = deque()
        owners: deque[Heard] = deque()

        def signals() -> Iterator[np.ndarray]:
            for path, cut in sources:
                waiting.append(heard := Heard(path))
                try:
                    for piece in cut:
                        heard.spans.append((piece.start, len(piece.signal) / RATE))
                        owners.append(heard)
                        yield piece.signal
                except SerError as error:
                    heard.error = str(error)
                heard.cut = True

        for clip in self._features(signals()):
            owners.popleft().rows.append(self.score(clip))
            while waiting and waiting[0].cut and len(waiting[0].rows) == len(waiting[0].spans):
                yield waiting.popleft()
        yield from waiting

    def _features(self, signals: Iterator[np.ndarray]) -> Iterator[Clip]:
        first = list(islice(signals, 2))
        if len(first) < 2:  # A lone clip gets all the cores.
            return map(self.listener, first)
        return parallel_map(self._on_one_core, chain(first, signals))

    def _on_one_core(self, signal: np.ndarray) -> Clip:
        use_one_core()
        return self.listener(signal)

    def _to_send(self, path: Path) -> tuple[Path, np.ndarray] | Done:
        """Workers get whole files, so they need no shared disk and do the decoding too."""
        try:
            return path, np.asarray(np.memmap(path, mode="r"))
        except (OSError, ValueError):  # Reading it here says what is wrong.
            return Done(next(self.files([path])))

    def _sent_file(self, sent: tuple[Path, np.ndarray]) -> Heard:
        path, content = sent
        self.listener.verify()
        with tempfile.NamedTemporaryFile(suffix=path.suffix) as copy:
            content.tofile(copy)
            (heard,) = self.files([Path(copy.name)])
        error = heard.error and heard.error.replace(copy.name, str(path))
        return replace(heard, path=str(path), error=error)
