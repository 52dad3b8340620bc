"""The feature tables that the fitting stages read."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ser.cache import Cache
from ser.models.state import Groups
from ser.tables import read_record, read_vectors, stream_sequences
from ser.training.gathering import gathered, table_of


def read_groups(data: Path) -> Groups:
    return {name: read_vectors(table_of(data, name))[1] for name in gathered(data)}


def group_records(data: Path) -> list[dict[str, Any]]:
    return [read_record(table_of(data, name)) for name in gathered(data)]


def rows_of(groups: Groups, rows: np.ndarray) -> Groups:
    return {name: values[rows] for name, values in groups.items()}


@dataclass(frozen=True)
class Spool:
    """A sequence table as one raw file, which each worker maps so that memory need not hold it."""

    path: Path
    lengths: list[int]

    def rows(self) -> np.ndarray:
        return np.asarray(np.memmap(self.path, np.float32, "r")).reshape(sum(self.lengths), -1)

    def clips(self) -> list[np.ndarray]:
        return np.split(self.rows(), np.cumsum(self.lengths[:-1]))


@contextmanager
def spooled(table: Path) -> Iterator[Spool]:
    scratch = Cache("scratch", None).folder  # So `ser cache --clear` finds what a kill leaves.
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=scratch) as file:
        lengths = []
        for _, rows in stream_sequences(table):
            file.write(rows.tobytes())
            lengths.append(len(np.atleast_2d(rows)))
        file.flush()
        yield Spool(Path(file.name), lengths)
