"""The recordings and tables in a folder, and which recording a table's cell means."""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from ser.audio import containers, decoding
from ser.corpora.base import recordings
from ser.errors import SerError
from ser.metadata.filenames import ANNOTATION_SUFFIXES, FileIndex, has_audio_suffix
from ser.metadata.kaldi import RECORDINGS, kaldi_folder

SPREADSHEETS = {".csv", ".tsv", ".xlsx"}
UNREADABLE_TABLES = {".xls", ".ods", ".numbers", ".parquet"}
OTHER_TABLES = {".jsonl", ".ndjson", ".json", ".txt", ".tab", ".psv", ".lst"}
# What a project keeps beside its params.yaml.
PROJECT_OUTPUTS = {"data", "metrics", "dvc_plots"}


class Recordings:
    """`paths` are the recordings, relative to `root`. `tables` are whole paths."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths = recordings(root)
        self.tables = list(_tables(root, self.paths))
        self._sorted = sorted(self.paths)
        self._known = set(self.paths)
        self._resolved_root = root.resolve()
        self.seconds = cache(self._seconds)

    @cached_property
    def index(self) -> FileIndex:
        return FileIndex(self.paths, self._resolved_root.name)

    def index_below(self, folder: str) -> FileIndex | None:
        """An index of a subfolder's recordings, from that folder, if it has any."""
        # "0" follows "/", so the paths that start with `folder/` sort between these two.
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
            # A copy in the corpus beats the file at an absolute path.
            if exact := self._at_written_path(cell, folder, may_be_absolute=not paths):
                found[cell] = [exact]
        return [found[cell] for cell in cells]

    def is_mono(self, path: str) -> bool:
        """False for a file that cannot be read, which ingestion names."""
        with suppress(SerError, OSError):
            for stretch in containers.stretches(self.root / path, path, []):
                if stretch.frame:
                    return stretch.frame.layout.nb_channels == 1
        return False

    def _seconds(self, path: str) -> float:
        """0 for a file that cannot be read, which ingestion names."""
        try:
            return sum(map(len, decoding.stream(self.root / path))) / decoding.RATE
        except (SerError, OSError):
            return 0.0

    def _from_root(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._resolved_root)).as_posix()

    def _at_written_path(self, cell: str, folder: str, may_be_absolute: bool) -> str | None:
        """The file at a cell's exact path, from the table's folder or from the root."""
        written = cell.replace("\\", "/")
        beside = Path(os.path.normpath(f"{folder}/{written}")).as_posix()
        if Path(written).is_absolute():
            beside = written if may_be_absolute and has_audio_suffix(written) else ""
        if known := next((path for path in (beside, written) if path in self._known), None):
            return known
        if beside.lower().endswith(ANNOTATION_SUFFIXES):
            return None
        # os.path does not raise on a name that is too long.
        is_file = os.path.isfile(self._resolved_root / beside)  # noqa: PTH113
        return self._from_root(self._resolved_root / beside) if is_file else None


def _tables(root: Path, recordings: list[str]) -> Iterator[Path]:
    """The folder's tables, less Excel's lock files and transcripts named like a recording."""
    stems = {path.rpartition("/")[2].partition(".")[0] for path in recordings}
    one_a_folder = {path.rpartition("/")[0]: path for path in recordings}.values()
    with_audio = {folder for path in one_a_folder for folder in (root / path).parents}
    suffixes = SPREADSHEETS | OTHER_TABLES | UNREADABLE_TABLES
    for parent, folders, names in os.walk(root, followlinks=True):
        here = Path(parent)
        yield from (here / name for name in names if name.lower() == RECORDINGS)
        below = (here / name for name in sorted(folders))
        folders[:] = [f.name for f in below if f in with_audio or _may_hold_tables(f, names)]
        for name in sorted(names):
            suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122 (faster, on many files)
            is_table = suffix in suffixes and not name.startswith((".", "~$"))
            is_top_sheet = suffix in SPREADSHEETS and here == root
            if is_table and (is_top_sheet or name.partition(".")[0] not in stems):
                yield here / name


def _may_hold_tables(folder: Path, files_beside: list[str]) -> bool:
    """Whether a folder with no recordings is worth searching."""
    return not (
        folder.name.startswith((".", "__MACOSX"))
        or folder.is_symlink()
        or (folder / "pyvenv.cfg").exists()
        or ("dvc.yaml" in files_beside and folder.name in PROJECT_OUTPUTS)
        or (folder.name.startswith("split") and kaldi_folder(folder.parent))  # Kaldi's jobs
    )
