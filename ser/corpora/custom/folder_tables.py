"""Which of a folder's tables hold its labels, and whether any contradicts its class folders."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ser.corpora.base import Clip, Scan
from ser.corpora.custom.class_folders import label_by_folder
from ser.corpora.custom.label_table import LabelTable
from ser.corpora.custom.recordings import SPREADSHEETS, UNREADABLE_TABLES, Recordings
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata.filenames import has_audio_suffix
from ser.metadata.kaldi import kaldi_folder
from ser.metadata.labels import class_name
from ser.metadata.roles import UnclearColumnError, usual_role
from ser.metadata.sheets import Column
from ser.metadata.split_names import parts_named
from ser.metadata.text import header_key, some

ABOUT_SPEAKERS = re.compile("speaker|actor|participant|demograph", re.IGNORECASE)
# Headers that stand for much besides the label.
VAGUE_LABELS = {"category", "target"}
# Columns that say nothing about a clip's class or its times.
HARMLESS_HEADERS = re.compile(
    r"(created|updated|recorded|modified)(at|on)?|date|gender|sex|age|language|sampl(e|ing)rate"
    r"|(n|num)?(channels|samples|frames)|(file)?size(bytes|kb|mb)?|bytes|bit(depth|rate)|sr|format"
    r"|codec|md5|sha256|checksum|column1|unnamed0|index"
)
CHECKSUM = re.compile("[0-9a-f]{32,}", re.IGNORECASE)


class FolderTables:
    """`opened` are the tables that could be read, and `unreadable` the errors of the others."""

    def __init__(self, recordings: Recordings, source: Source) -> None:
        self.root, self.paths, self.source = recordings.root, recordings.paths, source
        self.opened: list[LabelTable] = []
        self.unreadable: dict[Path, SerError] = {}
        for path in recordings.tables:
            try:
                if path.suffix.lower() in UNREADABLE_TABLES:
                    raise SerError(f"ser does not read {path}. Save it as xlsx or CSV.")
                self.opened.append(LabelTable(path, recordings, source))
            except SerError as error:
                self.unreadable[path] = error

    def label_tables(self) -> list[LabelTable]:
        """The tables to use unasked: one, or several that share out the recordings."""
        by_folder = {} if self.source.ratings else self._classes_by_folder()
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

    def label_from_folders(self, found: Scan) -> list[LabelTable]:
        """Label the clips by their folders, and return the tables that say more of them."""
        for table in self.opened:
            table.take_numbered_files()
        naming = [t for t in self.opened if t.names_files() and not _is_by_chance(t)]
        for table in naming:
            table.roles.take("speaker", "session")
        giving_speakers = [t for t in naming if "speaker" in t.roles.taken or t.roles.attributes]
        for table in giving_speakers:
            _fill_speakers(found, table)
        # If the folders give no labels either, the error first says why a table gave none.
        with_labels = [table for table in self.opened if table.has_labels()]
        sheets = [t for t in self.opened if t.path.suffix.lower() in SPREADSHEETS]
        sheets = [t for t in sheets if not ABOUT_SPEAKERS.search(t.path.stem)]
        faults = (table.lacking(needs_labels=True) for table in with_labels + naming + sheets)
        reason = next(filter(None, faults), None)
        if self.source.columns.get("label") and not naming:
            raise reason or SerError(f"A label column is given, but {self.root} holds no table.")
        try:
            by_folder = label_by_folder(found.clips, self.root, _listed_speakers(self.opened))
        except SerError as error:
            raise SerError(f"{reason}\n{error}" if reason else str(error)) from error
        classes = {clip.path: class_name(clip.label) for clip in by_folder.clips}
        for table in naming:
            settled = [table.roles.taken.get(role) for role in ("label", "start")]
            unused = [*filter(None, settled), *table.roles.free()]
            lacks_chosen = table.roles.chosen and table.lacking(needs_labels=False)
            if lacks_chosen or not all(_changes_nothing(c, table, classes) for c in unused):
                fix = f"To use {table.name}, give it as --labels (corpus.labels)."
                raise SerError(
                    f"{table.name} names the files, so the labels are not taken from the folders. "
                    f"{table.lacking(needs_labels=True) or fix}\nIf the folders are the classes, "
                    "give the pattern {label}/* (--pattern or corpus.pattern)."
                )
        if reason and with_labels and len(set(classes.values())) < 2:
            raise reason
        found.account += [f"Table {t.name}: {t.roles.describe()}" for t in giving_speakers]
        found.account += by_folder.account
        found.clips, found.problems = by_folder.clips, found.problems + by_folder.problems
        return giving_speakers

    def without_ratings(self) -> SerError:
        """Why no table gave the ratings that are asked for."""
        tables = sorted(self.opened, key=lambda table: not table.names_files())
        faults = (table.lacking(needs_labels=True) for table in tables)
        return next(filter(None, faults), None) or SerError(
            f"corpus.ratings names {some(self.source.ratings)}, but {self.root} holds no table "
            "of them. Give one with --labels (corpus.labels)."
        )

    def _classes_by_folder(self) -> dict[str, str]:
        """Each file's class, if the folders give two or more."""
        try:
            clips = label_by_folder([Clip(path, "") for path in self.paths], self.root).clips
        except SerError:
            return {}
        classes = {clip.path: class_name(clip.label) for clip in clips}
        return classes if len(set(classes.values())) > 1 else {}

    def _readable_label_tables(self, folders_give_classes: bool) -> list[LabelTable]:
        labelled = [t for t in self.opened if "file" in t.roles.taken and t.has_targets()]
        top = [table for table in labelled if table.path.parent == self.root]
        below = [table for table in labelled if table not in top and table.names_files()]
        if any(table.names_files() for table in labelled):
            top = [table for table in top if table.names_files()]
        if top := _spreadsheets_first(top):
            # Tables of the same name in subfolders join, if they label other files.
            names, named = {t.path.name for t in top}, set().union(*(t.named for t in top))
            more = [t for t in below if t.path.name in names and not t.named & named]
            return self._joined(top + more)
        if beside := [table for table in below if _lies_with_its_recordings(table)]:
            return self._joined(beside)
        # In a folder such as `results`, a table may well hold other labels than the true ones.
        return [] if folders_give_classes else self._joined(_spreadsheets_first(below))

    def _outrank_folders(self, tables: list[LabelTable], by_folder: Mapping[str, str]) -> bool:
        """Whether tables beside class folders are the labels, and not notes or predictions."""
        paths = [table.path for table in tables]
        at_top = [path for path in paths if path.parent == self.root]
        if any(map(_is_convention, paths)) or any(p.suffix.lower() in SPREADSHEETS for p in at_top):
            return True
        classes = set(by_folder.values())
        for table in tables:
            column = table.roles.taken.get("label") or table.roles.candidates("label")[0]
            is_guess = "label" not in table.roles.taken and not at_top
            if is_guess and header_key(column.header) in VAGUE_LABELS:
                return False
            for files, name in zip(table.files, map(class_name, column.cells), strict=True):
                if files and name in classes and name not in map(by_folder.get, files):
                    return False  # The table would move a file to another folder's class.
        return bool(at_top) or 2 * sum(len(table.named) for table in tables) >= len(by_folder)

    def _may_hold_labels(self, path: Path, found: list[LabelTable]) -> bool:
        """Whether an unreadable table may hold the labels, given those that were `found`."""
        at_top = path.parent == self.root
        if isinstance(self.unreadable[path], UnclearColumnError) or _is_convention(path):
            return at_top or all(table.path.parent != self.root for table in found)
        if not at_top or ABOUT_SPEAKERS.search(path.stem):
            return False
        return path.suffix.lower() in SPREADSHEETS or (not found and path.suffix.lower() != ".txt")

    def _joined(self, tables: list[LabelTable]) -> list[LabelTable]:
        """Tables join if no two name one file, and each has a folder or a split of its own."""
        paths = [table.path for table in tables]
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


def _spreadsheets_first(tables: list[LabelTable]) -> list[LabelTable]:
    """A table that was exported in two formats counts once."""
    return [t for t in tables if t.path.suffix.lower() in SPREADSHEETS] or tables


def _is_convention(path: Path) -> bool:
    """Whether a table has the name that Hugging Face or Kaldi give to a folder's labels."""
    is_metadata = path.stem.lower() == "metadata" and path.suffix.lower() not in (".json", ".txt")
    return is_metadata or kaldi_folder(path) is not None


def _lies_with_its_recordings(table: LabelTable) -> bool:
    folder = table.recordings.folder_of(table.path)
    all_below = bool(table.named) and all(file.startswith(f"{folder}/") for file in table.named)
    return all_below or _is_convention(table.path)


def _is_by_chance(table: LabelTable) -> bool:
    """Whether a table's `id` or `name` is a speaker's, and fits a recording only by chance."""
    column = table.roles.taken["file"]
    if header_key(column.header) not in ("id", "name") or any(map(has_audio_suffix, column.cells)):
        return False
    is_short = 2 * len(column.cells) < len(table.recordings.paths)
    return is_short or bool(ABOUT_SPEAKERS.search(table.path.stem))


def _fill_speakers(found: Scan, table: LabelTable) -> None:
    who: dict[str, list[int]] = {}
    for row, paths in enumerate(table.files):
        if len(paths) == 1:
            who.setdefault(paths[0], []).append(row)

    def filled(clip: Clip, row: int) -> Clip:
        given = {role: table.roles.cell(role, row) for role in ("speaker", "session")}
        speaker, session = given["speaker"] or clip.speaker, given["session"] or clip.session
        clip = replace(clip, speaker=speaker, session=session)
        return clip.with_attributes(table.attributes_of(row))

    # A file with two speakers becomes two clips, which the listing names as a problem.
    versions = ([filled(c, row) for row in who.get(c.path, [])] or [c] for c in found.clips)
    found.clips = [clip for clips in versions for clip in dict.fromkeys(clips)]


def _listed_speakers(tables: list[LabelTable]) -> set[str]:
    """The names in a sheet about the speakers. Small numbers could as well be class codes."""
    names: set[str] = set()
    for table in tables:
        first = table.sheet.columns[:1] if ABOUT_SPEAKERS.search(table.path.stem) else []
        for column in table.roles.candidates("speaker") or first:
            names |= {cell for cell in column.cells if not re.fullmatch(r"\d?", cell)}
    return names


def _changes_nothing(column: Column, table: LabelTable, classes: dict[str, str]) -> bool:
    """Whether a column cannot hold labels or times, or holds the folders' own labels."""
    if usual_role(column.header) in ("file", "speaker", "fold", "split", "duration"):
        return True
    if all(map(CHECKSUM.fullmatch, column.sample())):  # Also for an empty column.
        return True
    rows = zip(table.files, column.cells, strict=True)
    return bool(HARMLESS_HEADERS.fullmatch(header_key(column.header))) or all(
        class_name(cell) in map(classes.get, paths) for paths, cell in rows if paths
    )
