"""A Kaldi data folder as one table: a row for each utterance, and a column for each file."""

import os
import re
from pathlib import Path

from ser.errors import SerError
from ser.metadata.table_files import Line, check_size, decode, read_bytes

RECORDINGS, SEGMENTS = "wav.scp", "segments"
PART = re.compile(r"wav\.scp|segments|text|utt2[^.]*", re.IGNORECASE)
# Paths are written from the recipe's folder, as in recipe/data/train/wav.scp.
RECIPE_WITHIN = 3


def kaldi_folder(path: Path) -> Path | None:
    """The data folder that `path` is, or is a file of."""
    name = path.name.lower()
    folder = path.parent if name in (RECORDINGS, SEGMENTS) or name.startswith("utt2") else path
    return folder if RECORDINGS in kaldi_files(folder) else None


def kaldi_rows(folder: Path) -> tuple[Path, list[Line]]:
    """The file that lists the utterances, and the rows with their header."""
    parts = kaldi_files(folder)
    recordings = _entries(parts[RECORDINGS])
    files = {key: _from_recipe(file, folder) for key, (_, file) in recordings.items()}
    names = [*(name for name in parts if name.startswith("utt2")), "text"]
    columns = {name: _entries(parts[name]) for name in names if name in parts}
    if all(key == who for key, (_, who) in columns.get("utt2spk", {}).items()):
        columns.pop("utt2spk", None)  # Kaldi's way to say that the speakers are unknown
    segmented = SEGMENTS in parts
    listing = parts[SEGMENTS if segmented else RECORDINGS]
    rows = [(0, [RECORDINGS, "start", "end", *columns] if segmented else [RECORDINGS, *columns])]
    for key, (line, rest) in (_entries(listing) if segmented else recordings).items():
        recording, *times = _segment(rest, listing, line) if segmented else [key]
        values = [entries.get(key, (0, ""))[1] for entries in columns.values()]
        rows.append((line, [files.get(recording, recording), *times, *values]))
    return listing, rows


def kaldi_files(folder: Path) -> dict[str, Path]:
    """A data folder's files, by their names in lower case."""
    paths = sorted(path for path in folder.glob("*") if PART.fullmatch(path.name))
    return {path.name.lower(): path for path in paths if path.is_file()}


def _entries(path: Path) -> dict[str, tuple[int, str]]:
    """For each line's first word, the line's number and its rest."""
    lines = decode(read_bytes(path), path).splitlines()
    check_size(path, rows=len(lines))
    entries: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(lines, start=1):
        if words := line.split(maxsplit=1):
            rest = "".join(words[1:]).strip()
            if entries.setdefault(words[0], (number, rest))[1] != rest:
                raise SerError(f"{path}, line {number}: {words[0]} has two values. Keep one.")
    return entries


def _segment(rest: str, path: Path, line: int) -> list[str]:
    fields = rest.split()[:3]
    if len(fields) < 3:
        raise SerError(f"{path}, line {line} must hold an utterance, a recording, a start and end.")
    is_whole = fields[2].startswith("-1") and not fields[1].strip("0.")
    return [fields[0], "", ""] if is_whole else fields


def _from_recipe(file: str, folder: Path) -> str:
    file = file.strip('"')
    paths = (os.path.join("../" * up, file) for up in range(RECIPE_WITHIN + 1))  # noqa: PTH118
    return next((path for path in paths if os.path.isfile(folder / path)), file)  # noqa: PTH113
