"""Rows of CSV and TSV text, also where a quote was left unpaired."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

from ser.metadata.filenames import has_audio_suffix
from ser.metadata.table_files import Line

DELIMITERS = ",;\t|"


def delimited_rows(lines: Sequence[str], delimiter: str) -> Iterator[Line]:
    at, width = 0, 0
    while at < len(lines):
        cells, taken = _row(lines, at, delimiter, width)
        yield at + 1, cells
        at, width = at + taken, max(width, len(cells))


def without_swallowed_rows(rows: Iterable[Line]) -> Iterator[Line]:
    """A spreadsheet that opens a TSV with an unpaired quote saves the next rows in that cell."""
    for line, cells in rows:
        if any("\n" in cell and cell.count("\t") >= len(cells) - 1 > 0 for cell in cells):
            yield from ((line, row.split("\t")) for row in "\t".join(cells).splitlines())
        else:
            yield line, cells


def _row(lines: Sequence[str], at: int, delimiter: str, width: int) -> tuple[list[str], int]:
    """The row that starts on line `at`, and how many lines it takes."""
    line = lines[at].rstrip("\r\n")
    if '"' not in line:
        return line.split(delimiter), 1
    rest = (lines[later] for later in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return _cells_of_one_line(line, delimiter), 1
    taken = lines[at : at + reader.line_num]
    if len(taken) > 1 and _swallows_rows(cells, taken, delimiter, width):
        return _cells_of_one_line(line, delimiter), 1
    if delimiter == "\t" and len(cells) < width == line.count("\t") + 1:
        return line.split("\t"), 1  # Two stray quotes, in different cells.
    return [cell.strip('"') if cell.count('"') == 1 else cell for cell in cells], len(taken)


def _swallows_rows(cells: list[str], lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether a cell of several lines is really rows that lie between two stray quotes."""
    if delimiter == "\t" and any("\t" in cell and cell.splitlines()[1:] for cell in cells):
        return True
    first, *later = (_shape(line, delimiter) for line in lines if line.strip())
    return first[0] == width > 1 and 2 * later.count(first) >= len(later)


def _shape(line: str, delimiter: str) -> tuple[int, bool, bool]:
    """Prose differs from rows in that it names no recording, or has a space after its comma."""
    cells = _cells_of_one_line(line.rstrip("\r\n"), delimiter)
    names_file = any(map(has_audio_suffix, cells))
    return len(cells), names_file, not names_file and line.partition(delimiter)[2].startswith(" ")


def _cells_of_one_line(line: str, delimiter: str) -> list[str]:
    """Quotes count only where they enclose a whole cell."""
    separator = re.escape(delimiter)
    cell = rf'(?: *"((?:[^"]|"")*+)" *|([^{separator}]*)){separator}'
    return [
        quoted.replace('""', '"') or plain.strip('" ')
        for quoted, plain in re.findall(cell, line + delimiter)
    ]
