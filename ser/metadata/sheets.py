"""The one reader of users' tables: any format becomes a header and rows of text."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from statistics import median_low

from ser.errors import SerError
from ser.metadata import records
from ser.metadata.delimited import DELIMITERS, delimited_rows, without_swallowed_rows
from ser.metadata.kaldi import kaldi_folder, kaldi_rows
from ser.metadata.table_files import Line, check_size, decode, read_bytes
from ser.metadata.text import header_key, is_missing, some, tidy
from ser.metadata.workbooks import workbook_sheets

HEADER_WITHIN = 50

# The role that a header stands for, if any.
RoleOf = Callable[[str], str | None]


@dataclass(frozen=True, eq=False)
class Column:
    header: str
    cells: list[str]

    def sample(self, most: int = 1000) -> list[str]:
        """Filled cells from all over the column."""
        filled = [cell for cell in self.cells if not is_missing(cell)]
        return filled[:: len(filled) // most + 1]


@dataclass(frozen=True)
class Sheet:
    """`lines` numbers the rows as their file does. `fault` is why the table cannot be used."""

    path: Path
    columns: list[Column]
    lines: list[int]
    fault: str = ""
    row_word: str = "line"
    other_sheets: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.lines[row]}"

    def list_columns(self) -> str:
        return f"Its columns are: {headers(self.columns)}."


def read_sheet(path: Path, role_of: RoleOf, required: set[str]) -> Sheet:
    """The header is the row near the top that names the most roles."""
    if folder := kaldi_folder(path):
        listing, rows = kaldi_rows(folder)
        return _sheet(listing, _tidied(rows))
    data = read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _best_of_workbook(data, path, role_of, required)
    text = decode(data, path)
    if records.START.match(text):
        return replace(_sheet(path, _tidied(records.record_rows(text, path))), row_word="record")
    check_size(path, rows=max(text.count("\n"), text.count("\r")) - 1)
    lines = io.StringIO(text, newline="").readlines()
    readings = [_Reading(delimited_rows(lines, delimiter), role_of) for delimiter in DELIMITERS]
    best = max(readings, key=lambda reading: reading.merit)
    if best.width < 2 and not best.roles:
        best = _Reading(enumerate(map(str.split, lines), start=1), role_of)
    return _sheet(path, best.rows)


def headers(columns: Iterable[Column]) -> str:
    return some([column.header[:60] for column in columns], most=40) or "none"


class _Reading:
    """One way to cut a file into cells. `rows` starts at the likeliest header."""

    def __init__(self, lines: Iterable[Line], role_of: RoleOf) -> None:
        rest = _tidied(without_swallowed_rows(lines))
        top = list(islice(rest, HEADER_WITHIN))
        filled = [sum(map(bool, cells)) for _, cells in top]
        self.width = median_low(filled[len(filled) // 2 :] or [0])
        roles = [{role for cell in cells if (role := role_of(cell))} for _, cells in top]
        # One known name in a short row is a title, such as "Session".
        merits = [
            (len(named) > 1 or 2 * count > self.width, len(named))
            for named, count in zip(roles, filled, strict=True)
        ]
        at = merits.index(max(merits)) if top else 0
        self.roles = roles[at] if top else set()
        # The reading with the highest merit is used.
        self.merit = (len(self.roles) > 1, self.width > 1, len(self.roles), self.width)
        self.rows = chain(top[at:], rest)


def _best_of_workbook(data: bytes, path: Path, role_of: RoleOf, required: set[str]) -> Sheet:
    sheets = workbook_sheets(data, path)
    readings = {name: _Reading(lines, role_of) for name, lines in sheets.items() if lines}
    fitting = [name for name, reading in readings.items() if reading.roles >= required]
    if len(fitting) > 1:
        raise SerError(
            f"{path} has {len(fitting)} sheets with such columns: {', '.join(fitting)}. "
            "Keep only one."
        )
    if not readings:
        return _sheet(path, iter([]))
    merits = {name: (len(each.roles & required), each.merit) for name, each in readings.items()}
    best = max(merits, key=merits.__getitem__)
    return replace(_sheet(path, readings.pop(best).rows), other_sheets=tuple(readings))


def _tidied(lines: Iterable[Line]) -> Iterator[Line]:
    rows = ((line, [tidy(cell) for cell in cells]) for line, cells in lines)
    return (row for row in rows if any(row[1]))


def _sheet(path: Path, rows: Iterator[Line]) -> Sheet:
    _, header = next(rows, (0, []))
    body = [(line, cells) for line, cells in rows if not _same_names(cells, header)]
    fault = "" if body else f"{path} has no rows below its header."
    if long := next((row for row in body if any(row[1][len(header) :])), None):
        fault = (
            f"{path}, line {long[0]} has more cells than the header: {', '.join(long[1])[:300]}. "
            "Name every column, and put quotes round text that holds the separator."
        )
    columns = []
    for at, name in enumerate(header):
        cells = [row[at] if at < len(row) else "" for _, row in body]
        if name or any(cells):
            columns.append(Column(name or f"column {at + 1}", cells))
    return Sheet(path, columns, [line for line, _ in body], fault)


def _same_names(cells: list[str], header: list[str]) -> bool:
    """Whether a row repeats the header, as it does where tables were pasted together."""
    starts_alike = cells[0].lower() == header[0].lower()
    return starts_alike and [*map(header_key, cells)] == [*map(header_key, header)]
