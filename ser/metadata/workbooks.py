"""The sheets of an xlsx file, with each cell as the user sees it."""

import datetime
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ser.errors import SerError
from ser.metadata.table_files import Line, check_size


def workbook_sheets(data: bytes, path: Path) -> dict[str, list[Line]]:
    import openpyxl

    damage = (zipfile.BadZipFile, zlib.error, SyntaxError, OSError, EOFError, RuntimeError)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: list(_lines(sheet, path)) for sheet in visible}
    except (*damage, LookupError, ValueError, TypeError) as error:
        raise SerError(f"{path} is damaged or not an xlsx file. Save it as xlsx or CSV.") from error


def _lines(sheet: Any, path: Path) -> Iterator[Line]:
    sheet.reset_dimensions()  # some writers declare a wrong size
    for line, row in enumerate(sheet.iter_rows(), start=1):
        if any(cells := [_shown(cell) for cell in row]):
            check_size(path, rows=line - 1)
            yield line, cells


def _shown(cell: Any) -> str:
    """The number 7 in the format 000 is speaker 007, and a typed 1:02 stays 1:02."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(digits)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        shows_seconds = seconds or "ss" in cell.number_format.lower()
        return f"{clock}:{seconds:09.6f}".removesuffix(".000000") if shows_seconds else clock
    return "" if value is None else str(value)
