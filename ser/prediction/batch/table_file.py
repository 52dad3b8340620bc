"""A table, CSV or JSON file that grows as its recordings are finished."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from ser.core.files import file_digest
from ser.errors import SerError
from ser.prediction.batch.journal import Journal, Version
from ser.prediction.output import WRITERS
from ser.prediction.results import Prediction, Vocabulary


class TableFile:
    def __init__(self, path: Path, output_format: str, journal: Journal) -> None:
        self.path, self._write, self._journal = path, WRITERS[output_format], journal
        if os.path.lexists(path) and not self._is_as_ser_left_it():
            raise SerError(
                f"{path} exists, and ser did not write it or it was changed since. Move it away, "
                "or give another --out."
            )

    def write(self, predictions: Iterable[Prediction], vocabulary: Vocabulary) -> list[str]:
        """Start afresh, so that no row of a killed run is left torn or comes twice."""
        with self.path.open("wb") as file:
            self._journal.clear_unfinished()
            self._write(predictions, vocabulary, cast(TextIO, _Journalled(file, self._journal)))
        self._journal.add_version(self.path.name, Version(file_digest(self.path), ""))
        self._journal.clear_unfinished()
        return []

    def _is_as_ser_left_it(self) -> bool:
        """Whether it is whole and unchanged, or is the start of what a killed run was writing."""
        if not self.path.is_file():
            return False
        if file_digest(self.path) in (v.digest for v in self._journal.versions(self.path.name)):
            return True
        with self.path.open("rb") as file:
            was_killed = False
            for piece in self._journal.unfinished():
                was_killed = True
                if not piece.startswith(file.read(len(piece))):
                    return False
            rest = file.readline(2**16) + file.read(1)
        return not rest or (was_killed and b"\n" not in rest)


class _Journalled(io.TextIOBase):
    """Each piece goes to the journal first, so the file never holds more than that knows of."""

    def __init__(self, file: BinaryIO, journal: Journal) -> None:
        self._file, self._journal = file, journal

    def write(self, text: str) -> int:
        data = text.encode(errors="backslashreplace")
        self._journal.add_unfinished(data)
        self._file.write(data)
        self._file.flush()
        return len(text)
