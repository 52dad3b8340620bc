"""What a batch has finished and written, kept in a hidden file beside its output."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from ser.errors import FULL_DISK, SerError
from ser.prediction.results import Prediction, Segment, Summary

# The exclusive lock keeps a second run out, and needs no shared memory on a network drive.
SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS predictions (recording BLOB PRIMARY KEY, stamp TEXT, fields TEXT);
CREATE TABLE IF NOT EXISTS files (name BLOB, digest TEXT, recording BLOB, UNIQUE (name, digest));
CREATE TABLE IF NOT EXISTS unfinished (data BLOB);
"""
ANY_ROW = " UNION ALL ".join(f"SELECT 1 FROM {t}" for t in ("predictions", "files", "unfinished"))
ADVICE = {
    "SQLITE_BUSY": "Another `ser predict` is writing there. Wait for it, or give another --out.",
    "SQLITE_FULL": FULL_DISK.strip(),
    "SQLITE_NOTADB": "Delete it to start again.",
    "SQLITE_CORRUPT": "Delete it to start again.",
}
NOT_WRITABLE = "Check that its disk has room and that ser may write there, or give another --out."


class Version(NamedTuple):
    """One content that ser gave a file, and the recording that it was about."""

    digest: str
    recording: str


class Journal:
    """A change outlives a crash once its method returns. A `stamp` is all that shaped a result."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def has(self, recording: Path, stamp: str) -> bool:
        query = "SELECT 1 FROM predictions WHERE recording = ? AND stamp = ?"
        return bool(self._run(query, (_key(recording), stamp)).fetchone())

    def prediction(self, recording: Path) -> Prediction:
        query = "SELECT fields FROM predictions WHERE recording = ?"
        fields = json.loads(self._run(query, (_key(recording),)).fetchone()[0])
        fields["segments"] = [Segment(**_with_pairs(each)) for each in fields["segments"]]
        fields["summaries"] = [Summary(**_with_pairs(each)) for each in fields["summaries"]]
        fields |= {"path": str(recording), "speech": fields["speech"] and tuple(fields["speech"])}
        return Prediction(**_with_pairs(fields))

    def keep(self, recording: Path, stamp: str, prediction: Prediction) -> None:
        row = _key(recording), stamp, json.dumps(asdict(prediction))
        self._run("REPLACE INTO predictions VALUES (?, ?, ?)", row)

    def versions(self, name: str) -> list[Version]:
        """All that ser has written under a name, the newest last."""
        query = "SELECT digest, recording FROM files WHERE name = ? ORDER BY rowid"
        rows = self._run(query, (os.fsencode(name),))
        return [Version(digest, os.fsdecode(recording)) for digest, recording in rows]

    def add_version(self, name: str, version: Version) -> None:
        row = os.fsencode(name), version.digest, os.fsencode(version.recording)
        self._run("REPLACE INTO files VALUES (?, ?, ?)", row)

    def unfinished(self) -> Iterator[bytes]:
        """The pieces of a table whose run did not end, in order."""
        return (data for (data,) in self._run("SELECT data FROM unfinished ORDER BY rowid"))

    def add_unfinished(self, data: bytes) -> None:
        self._run("INSERT INTO unfinished VALUES (?)", (data,))

    def clear_unfinished(self) -> None:
        self._run("DELETE FROM unfinished")


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(SCHEMA)
            try:
                yield Journal(database)
            finally:
                if not database.execute(ANY_ROW).fetchone():  # The run was refused.
                    database.close()
                    path.unlink()
    except sqlite3.DatabaseError as error:
        advice = ADVICE.get(error.sqlite_errorname, NOT_WRITABLE)
        raise SerError(f"The journal {path} cannot be used ({error}). {advice}") from error


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _key(recording: Path) -> bytes:
    return os.fsencode(recording.absolute())


def _with_pairs(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has no tuples."""
    intervals = {name: tuple(pair) for name, pair in fields["rating_intervals"].items()}
    return fields | {"rating_intervals": intervals}
