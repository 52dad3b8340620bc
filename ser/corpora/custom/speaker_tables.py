"""Which of a folder's tables describe its speakers."""

from pathlib import Path

from ser.corpora.base import Scan
from ser.corpora.custom.folder_tables import ABOUT_SPEAKERS
from ser.corpora.custom.label_table import LabelTable
from ser.corpora.custom.recordings import SPREADSHEETS, Recordings
from ser.corpora.settings import Source
from ser.corpora.speaker_table import SpeakerTable, unknown_attributes
from ser.errors import SerError


def fill_from_speaker_tables(
    found: Scan, recordings: Recordings, source: Source, used: list[LabelTable]
) -> list[Path]:
    """Look for the attributes that clips still lack, and return the tables that have some."""
    if source.speakers:  # The listing reads it, as it does for a built-in corpus.
        return [Path(source.speakers).expanduser()]
    folders = {table.path.parent for table in used}
    paths = {*recordings.tables, *(p for f in folders for p in f.glob("[!.~]*") if _is_named_so(p))}
    # A workbook of labels may have a sheet of speakers too.
    paths -= {table.path for table in used if not table.sheet.other_sheets}
    giving, names = [], unknown_attributes(found.clips, source.attributes)
    for path in sorted(paths, key=lambda path: (not _is_named_so(path), path)):
        if not names:
            break
        try:
            table = SpeakerTable(path, source, names)
        except SerError as error:
            if _is_named_so(path):
                found.account.append(str(error))
            continue
        if table.fill(found, recordings.name_of(path)):
            giving.append(path)
            names = unknown_attributes(found.clips, source.attributes)
    return giving


def _is_named_so(path: Path) -> bool:
    return path.suffix.lower() in SPREADSHEETS and bool(ABOUT_SPEAKERS.search(path.stem))
