"""Finds the file that a table's cell means, however its path was written."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from ser.audio.decoding import SUFFIXES
from ser.metadata.sheets import tidy

Parts = tuple[str, ...]


class FileIndex:
    """Relative paths, looked up by any trailing part, with or without extension or case."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._whole: dict[Parts, list[str]] = defaultdict(list)
        self._tails: dict[Parts, list[str]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            parts = _parts(path)
            self._whole[parts].append(path)
            for at in range(1, len(parts)):
                self._tails[parts[at:]].append(path)

    def matches(self, written: str) -> list[str]:
        """The paths that fit best: none if it is missing, several if it is ambiguous."""
        parts = _parts(written)
        # A longer path than ours was written from a folder above, or on another machine.
        from_above = (self._whole.get(parts[at:]) for at in range(1, len(parts)))
        found = self._whole.get(parts) or self._tails.get(parts)
        found = found or next(filter(None, from_above), [])
        if len(found) < 2:
            return found
        name = _posix(written).name
        exact = [path for path in found if _posix(path).name == name]
        return exact or [p for p in found if _posix(p).name.lower() == name.lower()] or found


def _posix(path: str) -> PurePosixPath:
    return PurePosixPath(tidy(path).replace("\\", "/"))


def _parts(written: str) -> Parts:
    path = _posix(written.lower())
    name = path.stem if path.suffix in SUFFIXES else path.name
    return (*(part for part in path.parent.parts if part != ".."), name)
