"""A table of vectors as a matrix on disk, so that a fit holds only the rows that it works on."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ser.crossval.spools import spooled

MOST_RESIDENT, ROWS_AT_ONCE = 2**27, 64
"""Past so many bytes, a matrix gives its pages back to the system after reading so many rows."""


@contextmanager
def mapped(table: Path, ids: Iterable[str]) -> Iterator[np.ndarray]:
    """A read-only (clips, values) matrix, in the order of `ids`."""
    with spooled(table, ids) as spool:
        source = spool.source
        yield _open(source, len(spool.lengths)) if isinstance(source, Path) else spool.rows()


class _Mapped(np.ndarray):
    """Indexing gives plain arrays. Another process gets the file's path, and not a copy."""

    source: tuple[Path, mmap.mmap] | None = None

    def __getitem__(self, index: Any) -> Any:
        plain = self.view(np.ndarray)
        if not self.source or self.nbytes <= MOST_RESIDENT or not hasattr(mmap, "MADV_DONTNEED"):
            return plain[index]
        rows, *rest = index if isinstance(index, tuple) else (index,)
        numbered = isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype.kind == "i"
        if not numbered or not all(isinstance(columns, slice) for columns in rest):
            self.source[1].madvise(mmap.MADV_DONTNEED)
            return plain[index]
        taken = np.empty((len(rows), plain[:0, *rest].shape[1]), self.dtype)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            taken[some] = plain[rows[some], *rest]
            self.source[1].madvise(mmap.MADV_DONTNEED)
        return taken

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.source:
            return _open, (self.source[0], len(self))
        return self.view(np.ndarray).__reduce_ex__(protocol)


def _open(path: Path, clips: int) -> np.ndarray:
    with path.open("rb") as file:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    matrix = np.frombuffer(pages, np.float32).reshape(clips, -1).view(_Mapped)
    matrix.source = path, pages
    return matrix
