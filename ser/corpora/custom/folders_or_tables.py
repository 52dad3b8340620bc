"""Where no label table was found, folders give the labels, unless a table may say otherwise."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ser.corpora.base import Scan
from ser.corpora.custom.class_folders import label_by_folder
from ser.corpora.custom.label_table import LabelTable
from ser.corpora.custom.table_search import ABOUT_SPEAKERS, SPREADSHEETS, FolderTables
from ser.errors import SerError
from ser.metadata.filenames import has_audio_suffix
from ser.metadata.labels import class_name
from ser.metadata.roles import vocabulary
from ser.metadata.sheets import Column, header_key

# Columns that say nothing about a clip's class or its times.
HARMLESS_HEADERS = re.compile(
    r"(created|updated|recorded|modified)(at|on)?|date|gender|sex|age|language|sampl(e|ing)rate"
    r"|(n|num)?(channels|samples|frames)|(file)?size(bytes|kb|mb)?|bytes|bit(depth|rate)|sr|format"
    r"|codec|md5|sha256|checksum|column1|unnamed0|index"
)
CHECKSUM = re.compile("[0-9a-f]{32,}", re.IGNORECASE)


def label_from_folders(
    found: Scan, tables: FolderTables, columns: Mapping[str, Any]
) -> list[LabelTable]:
    """Label the clips in `found`, and return the tables that gave them speakers."""
    for table in tables.opened:
        table.take_numbered_files()
    naming = [table for table in tables.opened if table.names_files() and not _is_by_chance(table)]
    for table in naming:
        table.roles.take("speaker")
        table.roles.take("session")
    giving_speakers = [table for table in naming if "speaker" in table.roles.taken]
    for table in giving_speakers:
        _fill_speakers(found, table)
    # Why a table gave no labels is more to the point than why the folders give none.
    with_labels = [table for table in tables.opened if table.has_labels()]
    suspects = [*with_labels, *naming, *filter(_may_be_meant, tables.opened)]
    reason = next(filter(None, (table.lacking("label") for table in suspects)), None)
    if columns.get("label") and not naming:
        raise reason or SerError(f"A label column is given, but {tables.root} holds no table.")
    try:
        by_folder = label_by_folder(found.clips, tables.root, _listed_speakers(tables))
    except SerError as error:
        raise SerError(f"{reason}\n{error}" if reason else str(error)) from error
    classes = {clip.path: class_name(clip.label) for clip in by_folder.clips}
    for table in naming:
        settled = [table.roles.taken.get(role) for role in ("label", "start")]
        unused = [*filter(None, settled), *table.roles.free()]
        lacks_chosen = table.roles.chosen and table.lacking()
        if lacks_chosen or not all(_changes_nothing(c, table, classes) for c in unused):
            raise _unused(table)
    if reason and with_labels and len(set(classes.values())) < 2:
        raise reason
    found.account += [f"Table {t.name}: {t.roles.describe()}" for t in giving_speakers]
    found.account += by_folder.account
    found.clips, found.problems = by_folder.clips, found.problems + by_folder.problems
    return giving_speakers


def _is_by_chance(table: LabelTable) -> bool:
    """The `id` or `name` in a speaker sheet may fit a recording too."""
    column = table.roles.taken["file"]
    if header_key(column.header) not in ("id", "name") or any(map(has_audio_suffix, column.cells)):
        return False
    is_short = 2 * len(column.cells) < len(table.recordings.paths)
    return is_short or bool(ABOUT_SPEAKERS.search(table.sheet.path.stem))


def _may_be_meant(table: LabelTable) -> bool:
    path = table.sheet.path
    return path.suffix.lower() in SPREADSHEETS and not ABOUT_SPEAKERS.search(path.stem)


def _fill_speakers(found: Scan, table: LabelTable) -> None:
    cells = zip(
        table.files, table.roles.cells("speaker"), table.roles.cells("session"), strict=True
    )
    who: dict[str, dict[tuple[str, str], None]] = {}
    for paths, speaker, session in cells:
        if len(paths) == 1:
            who.setdefault(paths[0], {})[speaker, session] = None
    # A file with two speakers becomes two clips, which the listing names as a problem.
    found.clips = [
        replace(clip, speaker=speaker or clip.speaker, session=session or clip.session)
        for clip in found.clips
        for speaker, session in who.get(clip.path, [("", "")])
    ]


def _listed_speakers(tables: FolderTables) -> set[str]:
    """The names in a sheet about the speakers. Small numbers could as well be class codes."""
    names: set[str] = set()
    for table in tables.opened:
        is_about_speakers = ABOUT_SPEAKERS.search(table.sheet.path.stem)
        columns = [column for group in table.roles.candidates("speaker") for column in group]
        for column in columns or table.sheet.columns[: bool(is_about_speakers)]:
            names |= {cell for cell in column.cells if not re.fullmatch(r"\d?", cell)}
    return names


def _changes_nothing(column: Column, table: LabelTable, classes: dict[str, str]) -> bool:
    """Whether a column cannot hold labels or times, or holds the folders' own labels."""
    role = vocabulary({})(column.header)
    if role in ("file", "speaker", "fold", "split", "duration"):
        return True
    if all(map(CHECKSUM.fullmatch, column.sample())):  # Also for an empty column.
        return True
    rows = zip(table.files, column.cells, strict=True)
    return bool(HARMLESS_HEADERS.fullmatch(header_key(column.header))) or all(
        class_name(cell) in map(classes.get, paths) for paths, cell in rows if paths
    )


def _unused(table: LabelTable) -> SerError:
    cause = table.lacking("label") or f"To use {table.name}, give it as --labels (corpus.labels)."
    return SerError(
        f"{table.name} names the files, so the labels are not taken from the folders. {cause}\n"
        "If the folders are the classes, give the pattern {label}/* (--pattern or corpus.pattern)."
    )
