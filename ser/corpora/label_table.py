"""A user's table of files, labels and, optionally, speakers and segment times."""

import os
import re
from pathlib import Path

from ser.corpora.base import Clip, Scan
from ser.errors import SerError
from ser.metadata.filenames import FileIndex
from ser.metadata.sheets import NoHeaderError, Row, read_sheet

COLUMNS = {
    "file": (
        "path filepath audiopath wavpath relativepath fullpath",
        "file filename audiofile audiofilename wavfile wavname soundfile",
        "audio wav recording clip clipname",
        "id clipid fileid audioid utteranceid uttid recordingid",
        "name utterance",
    ),
    "label": ("label labels emotion emotions emotionlabel emo", "class category", "target"),
    "speaker": (
        "speaker speakerid speakers spk spkid spkr speakerno speakernumber",
        "speakername actor actorid talker",
        "subject subjectid participant participantid person personid clientid",
    ),
    "start": ("start starttime starts startsec startseconds starttimes begin begintime onset",),
    "end": ("end endtime ends endsec endseconds endtimes stop stoptime", "offset"),
    "start_ms": ("startms starttimems beginms onsetms",),
    "end_ms": ("endms endtimems stopms offsetms",),
}
REQUIRED = ("file", "label")
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
NUMBER = r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?"
TIME = re.compile(rf"(?:(?:(\d{{1,3}}):)?(\d{{1,4}}):)?({NUMBER})(?: ?s)?")


def tables_in(root: Path) -> list[Path]:
    """The tables at the top of a folder, without Excel's lock files."""
    paths = (path for path in root.iterdir() if not path.name.startswith((".", "~$")))
    return sorted(path for path in paths if path.suffix.lower() in TABLE_SUFFIXES)


def is_label_table(path: Path) -> bool:
    try:
        read_sheet(path, COLUMNS, REQUIRED)
    except NoHeaderError:
        return False
    return True


def scan_table(table: Path, root: Path, paths: list[str]) -> Scan:
    rows = read_sheet(table, COLUMNS, REQUIRED)
    _check_time_columns(rows[0], table)
    found, index, named = Scan(), FileIndex(paths), set()
    table_folder = Path(os.path.relpath(table.parent.resolve(), root.resolve()))
    known = set(paths)
    for row in rows:
        try:
            path = _beside_table(row, root, table_folder, known) or _find_file(row, index)
            named.add(path)
            found.clips.append(_clip(row, path))
        except SerError as error:
            found.problems.append(f"{table.name}, line {row.line}: {error}")
    found.note_files(sorted(known - named), f"left out, with no row in {table.name}")
    return found


def _check_time_columns(row: Row, table: Path) -> None:
    present = {role.removesuffix("_ms") for role in row.cells}
    if "start" in present and "end" not in present:
        raise SerError(f"{table} has a start column but no end column. Add one, or rename it.")


def _beside_table(row: Row, root: Path, table_folder: Path, known: set[str]) -> str | None:
    """The file at exactly the written path, from the folder or else from the table."""
    written = row.cells["file"].replace("\\", "/")
    if written in known:
        return written
    path = Path(os.path.normpath(table_folder / written))
    if path.is_absolute() or not os.path.isfile(root / path):  # noqa: PTH113 (long names raise)
        return None
    return Path(os.path.relpath(root.resolve() / path, root.resolve())).as_posix()


def _find_file(row: Row, index: FileIndex) -> str:
    written = row.cells["file"]
    if not written:
        raise SerError("the row names no file.")
    matches = index.matches(written)
    if not matches:
        raise SerError(f"there is no file {written}.")
    if len(matches) > 1:
        raise SerError(f"{written} could be {' or '.join(matches[:3])}. Write its whole path.")
    return matches[0]


def _clip(row: Row, path: str) -> Clip:
    if not row.cells["label"]:
        raise SerError(f"{path} has no label.")
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if (start is None) != (end is None):
        raise SerError(f"the segment of {path} needs both a start and an end, or neither.")
    if start is not None and end is not None and end <= start:
        raise SerError(f"the segment of {path} ends at {end:g} s, which is not after its start.")
    speaker = row.cells.get("speaker", "")
    return Clip(path, row.cells["label"], speaker, start=start, end=end)


def _seconds(row: Row, role: str) -> float | None:
    has_start = "start" in row.cells or "start_ms" in row.cells
    text = row.cells.get(role) or row.cells.get(f"{role}_ms")
    if not text or not has_start:
        return None
    time = TIME.fullmatch(text)
    if not time:
        raise SerError(f"{role} is {text!r}. Write seconds, such as 62.5, or minutes, as 1:02.5.")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in time.groups())
    total = 3600 * hours + 60 * minutes + seconds
    return round(total if row.cells.get(role) else total / 1000, 6)
