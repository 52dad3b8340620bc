"""Tables of frames or wide vectors, which the folds read from disk as they need them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser.compute.work import portable
from ser.core.files import scratch_folder
from ser.core.tables import read_ids, rows_by_id, stream_rows


@dataclass(frozen=True)
class Spool:
    """A sequence table as one raw file, which each worker maps so that memory need not hold it."""

    source: Path | np.ndarray
    lengths: np.ndarray

    def rows(self) -> np.ndarray:
        raw = np.memmap(self.source, mode="r") if isinstance(self.source, Path) else self.source
        return np.asarray(raw).view(np.float32).reshape(self.lengths.sum(), -1)

    def clips(self) -> list[np.ndarray]:
        return np.split(self.rows(), np.cumsum(self.lengths[:-1]))


@contextmanager
def spooled(table: Path, ids: Iterable[str]) -> Iterator[Spool]:
    """The table's clips, in the order of `ids`."""
    order = rows_by_id(read_ids(table), ids, table)
    with scratch_folder(table.with_suffix(".raw")) as folder:
        path = folder / "stored"
        lengths = _write_raw(path, (rows for _, rows in stream_rows(table)))
        if (order != np.arange(len(order))).any():
            clips, path = Spool(path, lengths).clips(), folder / "ordered"
            lengths = _write_raw(path, (clips[row] for row in order))
        yield Spool(portable(path), lengths)


def _write_raw(path: Path, clips: Iterable[np.ndarray]) -> np.ndarray:
    """Returns each clip's number of rows."""
    lengths = []
    with path.open("wb") as file:
        for rows in clips:
            file.write(rows.data)
            lengths.append(len(np.atleast_2d(rows)))
    return np.array(lengths)
