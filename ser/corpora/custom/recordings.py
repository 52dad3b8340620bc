"""A folder's recordings, as its tables name them."""

import os
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ser.audio import decoding
from ser.corpora.base import recordings
from ser.errors import SerError
from ser.metadata.filenames import FileIndex, has_audio_suffix


class Recordings:
    """`paths` are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths = recordings(root)
        self._sorted = sorted(self.paths)
        self._known = set(self.paths)
        self._seconds: dict[str, float] = {}

    @cached_property
    def index(self) -> FileIndex:
        return FileIndex(self.paths, self._resolved_root.name)

    def index_below(self, folder: str) -> FileIndex | None:
        """An index of a subfolder's recordings, from that folder, if it has any."""
        first, last = (bisect_left(self._sorted, folder + after) for after in "/0")
        below = [path[len(folder) + 1 :] for path in self._sorted[first:last]]
        return FileIndex(below, Path(folder).name) if below else None

    def folder_of(self, table: Path) -> str:
        if table.is_relative_to(self.root) and ".." not in table.relative_to(self.root).parts:
            return table.parent.relative_to(self.root).as_posix()
        return self._from_root(table.parent.resolve())

    def name_of(self, table: Path) -> str:
        """A table's name in messages, with no part of this machine's paths."""
        folder = self.folder_of(table)
        return table.name if folder.startswith("..") else Path(folder, table.name).as_posix()

    def find(self, cells: Sequence[str], table: Path) -> list[list[str]]:
        """For each cell, the files that it may mean."""
        folder = self.folder_of(table)
        near = self.index_below(folder)
        found = near.resolve(cells) if near else {}
        # A table that lies with its recordings does not mean their namesakes in other folders.
        if 2 * sum(map(bool, found.values())) >= len(found) > 0:
            found = {cell: [f"{folder}/{path}" for path in paths] for cell, paths in found.items()}
        else:
            found = self.index.resolve(cells)
        for cell, paths in found.items():
            if exact := self._at_written_path(cell, folder, may_be_absolute=not paths):
                found[cell] = [exact]
        return [found[cell] for cell in cells]

    def seconds(self, path: str) -> float:
        """0 for a file that cannot be read, which ingestion names."""
        if path not in self._seconds:
            try:
                samples = sum(map(len, decoding.stream(self.root / path)))
            except (SerError, OSError):
                samples = 0
            self._seconds[path] = samples / decoding.RATE
        return self._seconds[path]

    @cached_property
    def _resolved_root(self) -> Path:
        return self.root.resolve()

    def _from_root(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._resolved_root)).as_posix()

    def _at_written_path(self, cell: str, folder: str, may_be_absolute: bool) -> str | None:
        """From the table's folder or the root. A copy in the root beats an absolute path."""
        written = cell.replace("\\", "/")
        beside = Path(os.path.normpath(f"{folder}/{written}")).as_posix()
        if Path(written).is_absolute():
            beside = written if may_be_absolute and has_audio_suffix(written) else ""
        if known := next((path for path in (beside, written) if path in self._known), None):
            return known
        if beside.lower().endswith((".eaf", ".textgrid")):
            return None
        # os.path does not raise on a name that is too long.
        is_file = os.path.isfile(self._resolved_root / beside)  # noqa: PTH113
        return self._from_root(self._resolved_root / beside) if is_file else None
