"""A vector for each recording and each segment, and a Parquet table of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ser.core.files import atomic
from ser.errors import SerError
from ser.prediction.labelling import Weights, chances_of, weights_and_timeline
from ser.prediction.recording import Recording

ROWS_AT_ONCE = 256
WRITER = {b"ser": b'{"format": 1, "table": "embeddings"}'}


@dataclass(frozen=True)
class SegmentEmbedding:
    start: float
    end: float
    vector: np.ndarray
    channel: int | None = None
    speaker: str | None = None


@dataclass(frozen=True)
class Embedding:
    """`vector` is None where there is no speech, or an `error`. A timeline also has `segments`."""

    path: str | None
    vector: np.ndarray | None = None
    segments: list[SegmentEmbedding] = field(default_factory=list)
    error: str | None = None


def embedding_of(recording: Recording) -> Embedding:
    if recording.error or not recording.outputs:
        return Embedding(recording.path, error=recording.error)

    def mean(weights: Weights) -> np.ndarray:
        vectors = [recording.outputs[at]["embedding"] for at in weights]
        return np.average(vectors, 0, list(weights.values())).astype(np.float32)

    overall, timeline = weights_and_timeline(recording, chances_of(recording))
    segments = [
        SegmentEmbedding(turn.start, turn.end, mean(weights), *turn.party)
        for turn, weights in timeline
        if weights
    ]
    return Embedding(recording.path, mean(overall), segments)


def check_table(path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if path.suffix.lower() != ".parquet":
        raise SerError(f"Cannot write {path}. End its name with .parquet.")
    try:
        is_free = not path.exists() or pq.read_schema(path).metadata == WRITER
    except (OSError, pa.ArrowException):
        is_free = False
    if not is_free:
        raise SerError(f"{path} exists, and `ser embed` did not write it. Choose another name.")


def write_embeddings(embeddings: Iterable[Embedding], path: Path) -> int:
    """A row for each clip, or for each segment of a timeline. Returns their number."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {"path": pa.string(), "start": pa.float64(), "end": pa.float64()}
    parties = {"channel": pa.int64(), "speaker": pa.string()}
    schema = pa.schema(kinds | {"embedding": pa.list_(pa.float32())} | parties, WRITER)
    rows, count = (row for each in embeddings for row in _rows(each)), 0
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema) as writer:
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))
            count += len(batch)
        if not count:
            raise SerError(f"There is no speech to embed, so {path} was not written.")
    return count


def _rows(embedding: Embedding) -> list[tuple[Any, ...]]:
    path = (embedding.path or "").encode(errors="backslashreplace").decode()
    if not embedding.segments:
        return [(path, None, None, embedding.vector, None, None)]
    return [(path, s.start, s.end, s.vector, s.channel, s.speaker) for s in embedding.segments]
