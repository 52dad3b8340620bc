"""The one reader of users' tables: CSV, TSV and xlsx, with columns found by name."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ser.errors import SerError

MAX_MEGABYTES = 100
MAX_ROWS = 500_000
HEADER_WITHIN = 50
DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

# For each role, groups of header names. An earlier group wins; two from one group are unclear.
Columns = Mapping[str, Sequence[str]]
Line = tuple[int, list[str]]


class NoHeaderError(SerError):
    """The file has no row that names the required columns."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


def read_sheet(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The non-empty rows below the header, as text, by the role of each column found."""
    tables = _tables(path, columns, required)
    if len(tables) > 1:
        raise SerError(f"{path} has {len(tables)} sheets with such columns. Keep only one.")
    (_, header), *body = tables[0]
    positions = _positions(header, columns, path)
    rows = []
    for line, cells in body:
        if any(cells[len(header) :]):
            raise SerError(
                f"{path}, line {line} has more cells than the header: {', '.join(cells)}. "
                "Name every column, and put quotes round text that holds the separator."
            )
        picked = {role: cells[at] if at < len(cells) else "" for role, at in positions.items()}
        if any(picked.values()) and not _same_names(cells, header):
            rows.append(Row(line, picked))
    if not rows:
        raise SerError(f"{path} has no rows below its header.")
    return rows


def tidy(text: str) -> str:
    """Text without the differences that nobody sees."""
    visible = re.sub("[\ufeff\u200b\u200e\u200f\x1a]", "", text)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _tables(path: Path, columns: Columns, required: Sequence[str]) -> list[list[Line]]:
    """Each reading of the file that has a header, from that header on."""
    data = _read_bytes(path)
    is_workbook = data.startswith(b"PK\x03\x04")
    readings = _workbook_sheets(data, path) if is_workbook else _text_readings(data, path)
    names = [set(" ".join(columns[role]).split()) for role in required]
    tables, widest = [], [""]
    for lines in readings:
        for line, cells in islice(lines, HEADER_WITHIN):
            widest = max(widest, [cell for cell in cells if cell], key=len)
            if all(any(_name(cell) in known for cell in cells) for known in names):
                tables.append([(line, cells), *lines])
                break
        if tables and not is_workbook:
            break
    if not tables:
        raise NoHeaderError(
            f"{path} needs a header row with the columns {' and '.join(required)}. "
            f"Its columns are: {', '.join(widest)[:300] or 'none'}. Rename them, or add a header."
        )
    return tables


def _positions(header: list[str], columns: Columns, path: Path) -> dict[str, int]:
    positions = {}
    for role, groups in columns.items():
        matches = (
            [at for at, cell in enumerate(header) if _name(cell) in group.split()]
            for group in groups
        )
        found = next(filter(None, matches), [])
        if len(found) > 1:
            raise SerError(
                f"{path}: {' or '.join(header[at] for at in found)} could be the {role} column. "
                f"Its columns are: {', '.join(header)}. Rename or remove all but one."
            )
        if found:
            positions[role] = found[0]
    return positions


def _name(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _same_names(cells: list[str], header: list[str]) -> bool:
    """Joined tables repeat their header."""
    return cells[0].lower() == header[0].lower() and [*map(_name, cells)] == [*map(_name, header)]


def _read_bytes(path: Path) -> bytes:
    try:
        _check_size(path, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise SerError(f"The table {path} cannot be read ({error.strerror}).") from error
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise SerError(f"{path} is an old or protected Excel file. Save it as plain xlsx or CSV.")
    return data


def _check_size(path: Path, size: int = 0, rows: int = 0) -> None:
    if size > MAX_MEGABYTES * 10**6 or rows > MAX_ROWS:
        raise SerError(
            f"{path} is too large: a table may hold {MAX_MEGABYTES} MB and {MAX_ROWS:,} rows. "
            "Remove the columns and rows that ser does not need."
        )


def _text_readings(data: bytes, path: Path) -> Iterator[Iterator[Line]]:
    import charset_normalizer

    _check_size(path, rows=max(data.count(b"\n"), data.count(b"\r")) - 1)
    # The first that decodes: on a short table, the library's own ranking misreads valid UTF-8.
    decodable = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=10)
    text = min(decodable, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if text is None:
        raise SerError(f"{path} is not a table that ser can read. Save it as UTF-8 CSV or xlsx.")
    return (_text_lines(str(text), delimiter, path) for delimiter in DELIMITERS)


def _text_lines(text: str, delimiter: str, path: Path) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line:
                _check_quotes(cells, delimiter, f"{path}, line {line}")
            if any(cells := [tidy(cell) for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SerError(
            f"{path}, line {line} cannot be read ({error}). Check its quotes."
        ) from error


def _check_quotes(cells: list[str], delimiter: str, place: str) -> None:
    """A cell may hold several lines, but lines shaped like rows show an unclosed quote."""
    for cell in cells:
        later = [line for line in cell.splitlines()[1:] if line]
        if later and all(line.count(delimiter) >= max(1, len(cells) - 1) for line in later):
            raise SerError(f'{place} opens a quote (") that swallows the next rows. Close it.')


def _workbook_sheets(data: bytes, path: Path) -> list[Iterator[Line]]:
    import openpyxl

    damage = (zipfile.BadZipFile, zlib.error, SyntaxError, OSError, EOFError, RuntimeError)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [iter(list(_sheet_lines(sheet, path))) for sheet in visible]
    except (*damage, LookupError, ValueError, TypeError) as error:
        raise SerError(f"{path} is damaged or not an xlsx file. Save it as xlsx or CSV.") from error


def _sheet_lines(sheet: Any, path: Path) -> Iterable[Line]:
    sheet.reset_dimensions()  # some writers declare a wrong size
    for line, row in enumerate(sheet.iter_rows(), start=1):
        if any(cells := [_shown(cell) for cell in row]):
            _check_size(path, rows=line - 1)
            yield line, cells


def _shown(cell: Any) -> str:
    """A cell as the user sees it: the number 7 in the format 000 is speaker 007."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        return str(int(value)).zfill(len(cell.number_format) * (set(cell.number_format) == {"0"}))
    return "" if value is None else tidy(str(value))
