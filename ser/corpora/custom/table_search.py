"""The tables in a folder of recordings, and which of them hold its labels."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ser.corpora.custom.label_table import LabelTable
from ser.corpora.custom.recordings import Recordings
from ser.errors import SerError
from ser.metadata.kaldi import RECORDINGS, kaldi_folder
from ser.metadata.labels import class_name
from ser.metadata.manifest import some
from ser.metadata.roles import UnclearColumnError
from ser.metadata.sheets import header_key
from ser.metadata.split_names import parts_named

SPREADSHEETS = {".csv", ".tsv", ".xlsx"}
OTHER_TABLES = {".jsonl", ".ndjson", ".json", ".txt", ".tab", ".psv", ".lst"}
UNREADABLE_TABLES = {".xls", ".ods", ".numbers", ".parquet"}
ABOUT_SPEAKERS = re.compile("speaker|actor|participant|demograph", re.IGNORECASE)
# Headers that stand for much besides the label.
VAGUE_LABELS = {"category", "target"}
# What a project keeps beside its params.yaml.
PROJECT_OUTPUTS = {"data", "metrics", "dvc_plots"}


class FolderTables:
    """`opened` are the tables that could be read, and `unreadable` the errors of the others."""

    def __init__(self, recordings: Recordings, columns: Mapping[str, Any]) -> None:
        self.root = recordings.root
        self.opened: list[LabelTable] = []
        self.unreadable: dict[Path, SerError] = {}
        for path in table_paths(recordings):
            try:
                if path.suffix.lower() in UNREADABLE_TABLES:
                    raise SerError(f"ser does not read {path}. Save it as xlsx or CSV.")
                self.opened.append(LabelTable(path, recordings, columns))
            except SerError as error:
                self.unreadable[path] = error

    def label_tables(self, by_folder: Mapping[str, str]) -> list[LabelTable]:
        """The tables to use unasked: one, or several that share out the recordings.

        `by_folder` is each file's class, if the folders give classes.
        """
        found = self._readable_label_tables(bool(by_folder))
        if by_folder and found and not self._outrank_folders(found, by_folder):
            found = []
        for path, error in self.unreadable.items():
            if self._may_hold_labels(path, found):
                raise SerError(
                    f"{error}\nIf it holds no labels, say where they are: name another table with "
                    "--labels (corpus.labels), or give a pattern such as {label}/*."
                )
        return found

    def _readable_label_tables(self, folders_give_classes: bool) -> list[LabelTable]:
        labelled = [t for t in self.opened if "file" in t.roles.taken and t.has_labels()]
        top = [table for table in labelled if table.sheet.path.parent == self.root]
        below = [table for table in labelled if table not in top and table.names_files()]
        if any(table.names_files() for table in labelled):
            top = [table for table in top if table.names_files()]
        if top := _spreadsheets_first(top):
            names = {table.sheet.path.name for table in top}
            namesakes = [table for table in below if table.sheet.path.name in names]
            named = set().union(*(table.named for table in top))
            return self._joined(top + [table for table in namesakes if not table.named & named])
        if beside := [table for table in below if _lies_with_its_recordings(table)]:
            return self._joined(beside)
        # In a folder such as `results`, a table may well hold other labels than the true ones.
        return [] if folders_give_classes else self._joined(_spreadsheets_first(below))

    def _outrank_folders(self, tables: list[LabelTable], by_folder: Mapping[str, str]) -> bool:
        """Beside class folders, a table may be a few notes, or a model's predictions."""
        paths = [table.sheet.path for table in tables]
        at_top = [path for path in paths if path.parent == self.root]
        if any(map(_is_convention, paths)) or any(p.suffix.lower() in SPREADSHEETS for p in at_top):
            return True
        classes = set(by_folder.values())
        for table in tables:
            column = table.roles.taken.get("label") or table.roles.candidates("label")[0][0]
            is_vague = (
                "label" not in table.roles.taken and header_key(column.header) in VAGUE_LABELS
            )
            rows = zip(table.files, map(class_name, column.cells), strict=True)
            if (is_vague and not at_top) or any(
                files and name in classes and name not in map(by_folder.get, files)
                for files, name in rows
            ):
                return False
        return bool(at_top) or 2 * sum(len(table.named) for table in tables) >= len(by_folder)

    def _may_hold_labels(self, path: Path, found: list[LabelTable]) -> bool:
        """For a table that could not be read, given the label tables that were found."""
        at_top = path.parent == self.root
        if isinstance(self.unreadable[path], UnclearColumnError) or _is_convention(path):
            return at_top or all(table.sheet.path.parent != self.root for table in found)
        if not at_top or ABOUT_SPEAKERS.search(path.stem):
            return False
        return path.suffix.lower() in SPREADSHEETS or (not found and path.suffix.lower() != ".txt")

    def _joined(self, tables: list[LabelTable]) -> list[LabelTable]:
        """Tables join if no two name one file, and each has a folder or a split of its own."""
        paths = [table.sheet.path for table in tables]
        neighbours = Counter(path.parent for path in paths)
        placed = all(neighbours[path.parent] == 1 or parts_named(path.stem) for path in paths)
        parts = [parts_named(table.name) for table in tables]
        named = [table.named for table in tables]
        # The parts of a split may cut their segments from the same recordings.
        is_split = all(parts) and len(set().union(*parts)) > 1
        if not placed or not (is_split or sum(map(len, named)) == len(set().union(*named))):
            raise SerError(
                f"{self.root} holds several label tables: {some([t.name for t in tables])}. "
                "Name one with corpus.labels or --labels."
            )
        return tables


def table_paths(recordings: Recordings) -> Iterator[Path]:
    """Without Excel's lock files, and the transcripts that share a recording's name."""
    stems = {PurePosixPath(path).name.partition(".")[0] for path in recordings.paths}
    suffixes = SPREADSHEETS | OTHER_TABLES | UNREADABLE_TABLES
    with_audio = {folder for path in recordings.paths for folder in _folders_above(path)}
    for parent, folders, names in os.walk(recordings.root, followlinks=True):
        here = Path(parent)
        if RECORDINGS in names:
            yield here / RECORDINGS
        folders[:] = [
            name
            for name in sorted(folders)
            if (here / name).relative_to(recordings.root).as_posix() in with_audio
            or _may_hold_tables(here / name, names)
        ]
        for name in sorted(names):
            suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122 (faster, on many files)
            is_sidecar = name.partition(".")[0] in stems
            is_sidecar &= not (here == recordings.root and suffix in SPREADSHEETS)
            if suffix in suffixes and not name.startswith((".", "~$")) and not is_sidecar:
                yield here / name


def _may_hold_tables(folder: Path, files_beside: list[str]) -> bool:
    """For a folder with no recordings."""
    return not (
        folder.name.startswith((".", "__MACOSX"))
        or folder.is_symlink()
        or (folder / "pyvenv.cfg").exists()
        or ("dvc.yaml" in files_beside and folder.name in PROJECT_OUTPUTS)
        or (RECORDINGS in files_beside and folder.name.startswith("split"))  # Kaldi's jobs
    )


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _spreadsheets_first(tables: list[LabelTable]) -> list[LabelTable]:
    """A table that was exported in two formats counts once."""
    return [t for t in tables if t.sheet.path.suffix.lower() in SPREADSHEETS] or tables


def _is_convention(path: Path) -> bool:
    """Hugging Face and Kaldi say where a folder's labels stand."""
    is_metadata = path.stem.lower() == "metadata" and path.suffix.lower() not in (".json", ".txt")
    return is_metadata or kaldi_folder(path) is not None


def _lies_with_its_recordings(table: LabelTable) -> bool:
    path = table.sheet.path
    if _is_convention(path):
        return True
    folder = table.recordings.folder_of(path)
    return bool(table.named) and all(file.startswith(f"{folder}/") for file in table.named)
