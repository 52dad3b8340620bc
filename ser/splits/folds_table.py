"""A user's table of `id,fold`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.errors import SerError, listed
from ser.manifest import some
from ser.metadata.filenames import FileIndex
from ser.metadata.sheets import Row, read_sheet, tidy

TRAINING_ONLY = -1
TRAINING_NAMES = {"train", "training"}
COLUMNS = {
    "id": (
        "id clipid utteranceid uttid",
        "path filepath audiopath",
        "file filename fileid audiofile clip audio wav recording",
        "name utterance",
    ),
    "fold": ("fold folds foldid foldno foldnumber testfold cvfold kfold", "split partition set"),
}
NUMBER = re.compile(r"[-+]?\d{1,9}(\.\d+)?(e\+?0?\d)?")


def read_folds(
    path: Path, manifest: pd.DataFrame, columns: Mapping[str, Any]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each clip's `fold`, and notes on the table. `columns` is `corpus.columns`."""
    rows = read_sheet(path, COLUMNS, required=("id", "fold"))
    finder = _ClipFinder(manifest)
    given: list[set[int]] = [set() for _ in range(len(manifest))]
    unused = []
    for row, fold in zip(rows, _numbers(rows, path), strict=True):
        clips = finder.find(row, path)
        unused += [] if clips else [row.cells["id"] or f"line {row.line}"]
        for clip in clips:
            given[clip].add(fold)
    faults = [
        f"{clip} is in folds {sorted(folds)}" if folds else f"{clip} has no row"
        for clip, folds in zip(manifest["id"], given, strict=True)
        if len(folds) != 1
    ]
    if faults:
        raise SerError(
            f"{path} must give each clip one fold, or -1 for training only:{listed(sorted(faults))}"
        )
    notes = [f"{len(unused)} row(s) of {path.name} name no clip: {some(unused)}."] if unused else []
    return {"fold": np.array([folds.pop() for folds in given])}, notes


class _ClipFinder:
    """An id means its clip. A file name means every clip cut from that file."""

    def __init__(self, manifest: pd.DataFrame) -> None:
        self.by_id: dict[str, list[int]] = defaultdict(list)
        self.by_file: dict[str, list[int]] = defaultdict(list)
        for at, clip in enumerate(manifest.itertuples()):
            self.by_id[tidy(clip.id)].append(at)
            self.by_file[clip.path].append(at)
        self.corpora = manifest["corpus"].tolist()
        self.files = FileIndex(self.by_file)

    def find(self, row: Row, table: Path) -> list[int]:
        written = row.cells["id"]
        if written in self.by_id:
            return self.by_id[written]
        files = self.files.matches(written)
        clips = [at for file in files[:2] for at in self.by_file[file]]
        if len(files) > 1 or len({self.corpora[at] for at in clips}) > 1:
            raise SerError(
                f"{table}, line {row.line}: {written} fits several files. "
                "Write its whole path, or its id from the manifest."
            )
        return clips


def _numbers(rows: list[Row], path: Path) -> list[int]:
    """Whole numbers stay as they are, and names are numbered from 1."""
    texts = [row.cells["fold"].lower().replace("\N{MINUS SIGN}", "-") for row in rows]
    numbers = {text: number for text in set(texts) if (number := _whole(text)) is not None}
    numbers |= dict.fromkeys(TRAINING_NAMES, TRAINING_ONLY)
    numbered = any(number != TRAINING_ONLY for number in numbers.values())
    for row, text in zip(rows, texts, strict=True):
        is_name = not numbered and any(map(str.isalpha, text))
        if not (numbers[text] >= TRAINING_ONLY if text in numbers else is_name):
            raise SerError(
                f"{path}, line {row.line}: the fold is {row.cells['fold']!r}. Give all folds as "
                "whole numbers or all as names, with -1 for training only."
            )
    names = sorted(set(texts) - numbers.keys(), key=_natural_order)
    numbers |= {name: number for number, name in enumerate(names, start=1)}
    return [numbers[text] for text in texts]


def _whole(text: str) -> int | None:
    """Spreadsheets and NumPy write 1 as 1.0, 1,0 or 1.0e+00."""
    text = text.replace(",", ".")
    return int(float(text)) if NUMBER.fullmatch(text) and float(text).is_integer() else None


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name
