"""The feature tables that the fitting stages read."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ser.cache import cache_root
from ser.models.state import Groups
from ser.tables import read_record, read_vectors, stream_sequences
from ser.training.gathering import gathered, table_of


def read_groups(data: Path) -> Groups:
    return {name: read_vectors(table_of(data, name))[1] for name in gathered(data)}


def group_records(data: Path) -> list[dict[str, Any]]:
    return [read_record(table_of(data, name)) for name in gathered(data)]


def rows_of(groups: Groups, rows: np.ndarray) -> Groups:
    return {name: values[rows] for name, values in groups.items()}


@contextmanager
def mapped_rows(tables: Sequence[Path]) -> Iterator[tuple[np.ndarray, list[int]]]:
    """The rows of all clips of these sequence tables, and how many each clip has.

    They are a view of a file, so memory need not hold them.
    """
    spool = cache_root() / "scratch"
    spool.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=spool) as file:
        lengths = []
        for table in tables:
            for _, rows in stream_sequences(table):
                file.write(rows.tobytes())
                lengths.append(len(np.atleast_2d(rows)))
        file.flush()
        yield np.asarray(np.memmap(file, np.float32, "r")).reshape(sum(lengths), -1), lengths
