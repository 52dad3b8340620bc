"""Attributes from a table with a row for each speaker."""

from pathlib import Path

from ser.corpora.base import Clip, Scan
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata.labels import class_name
from ser.metadata.roles import Roles, vocabulary
from ser.metadata.sheets import Column, read_sheet
from ser.metadata.speakers import namesakes
from ser.metadata.text import header_key, some

ROW_NUMBERS = ("column1", "unnamed0", "index", "row")


def unknown_attributes(clips: list[Clip], names: tuple[str, ...]) -> list[str]:
    """Those of `names` that some clip lacks."""
    distinct = [dict(pairs) for pairs in {clip.attributes for clip in clips}] if names else []
    return [name for name in names if not all(class_name(own.get(name, "")) for own in distinct)]


class SpeakerTable:
    def __init__(self, path: Path, source: Source, names: list[str]) -> None:
        chosen = {role: source.columns.get(role) for role in ("speaker", *names)}
        self.sheet = read_sheet(path, vocabulary(chosen, names), required={"speaker", *names})
        self.roles = Roles(self.sheet, {name: chosen[name] for name in names}, attributes=names)
        self.speaker_key = header_key(str(chosen["speaker"] or ""))

    def fill(self, found: Scan, name: str) -> bool:
        """Give the clips what they lack. False if the table says nothing of their speakers."""
        speakers = {clip.speaker for clip in found.clips} - {""}
        if not (self.roles.attributes and speakers):
            return False
        # In a table with a row for each file, a bare `id` is the file's, even if it fits a speaker.
        is_of_files = len(self.sheet.lines) >= len({c.path for c in found.clips}) > len(speakers)
        columns = self._speaker_columns() or ([] if is_of_files else self._other_ids())
        matches = {column: _rows_of(speakers, column) for column in columns}
        if not any(matches.values()):
            return False
        ids = max(matches, key=lambda column: len(matches[column]))
        if self.sheet.fault:
            raise SerError(self.sheet.fault)
        known = {who: self._attributes(who, rows) for who, rows in matches[ids].items()}
        found.clips = [clip.with_attributes(known.get(clip.speaker, {})) for clip in found.clips]
        self.roles.taken["speaker"] = ids
        found.account.append(f"Speaker table {name}: {self.roles.describe()}")
        return True

    def _speaker_columns(self) -> list[Column]:
        chosen = [c for c in self.sheet.columns if header_key(c.header) == self.speaker_key]
        return chosen or self.roles.candidates("speaker")

    def _other_ids(self) -> list[Column]:
        """Those headed `id` or the like, or else the first that is more than the rows' numbers."""
        keys = {column: header_key(column.header) for column in self.roles.free()}
        named = [column for column, key in keys.items() if key in ("id", "name", "code")]
        return named or [column for column, key in keys.items() if key not in ROW_NUMBERS][:1]

    def _attributes(self, speaker: str, rows: list[int]) -> dict[str, str]:
        found = {}
        for name, column in self.roles.attributes.items():
            values = {class_name(column.cells[row]): column.cells[row] for row in rows}
            values.pop("", None)
            if len(values) > 1:
                raise SerError(
                    f"{self.sheet.path}: the speaker {speaker} has {len(values)} values of {name}, "
                    f"{some(sorted(values.values()))}. Keep one row for each speaker. What differs "
                    "between a speaker's clips belongs in the label table or the pattern."
                )
            found[name] = "".join(values.values())
        return found


def fill_from_named_table(found: Scan, source: Source) -> None:
    """Read `corpus.speakers`, which must be of use."""
    path = Path(str(source.speakers)).expanduser()
    table = SpeakerTable(path, source, list(source.attributes))
    if not table.roles.attributes:
        raise SerError(
            f"{path} has no column that corpus.attributes names. {table.sheet.list_columns()}"
        )
    if found.clips and not table.fill(found, path.name):
        speakers = some(sorted({clip.speaker for clip in found.clips} - {""})) or "not known"
        raise SerError(
            f"{path} names none of the corpus's speakers, who are {speakers}. "
            f"{table.sheet.list_columns()} Head their column `speaker`."
        )


def _rows_of(speakers: set[str], ids: Column) -> dict[str, list[int]]:
    """The rows of each speaker who has any. A spreadsheet may have turned 001 into 1."""
    person = namesakes({*speakers, *ids.cells})
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(ids.cells):
        rows.setdefault(person[cell], []).append(row)
    return {speaker: rows[person[speaker]] for speaker in speakers if person[speaker] in rows}
