"""The segments that a table's time columns mark, weighed against the recordings' lengths."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, permutations

from ser.audio.decoding import MAX_CLIP_SECONDS, MIN_SECONDS
from ser.errors import SerError
from ser.metadata.label_studio import Mark, marks
from ser.metadata.roles import TIME_ROLES, Roles, how_to_set
from ser.metadata.sheets import Column
from ser.metadata.text import header_key, is_missing
from ser.metadata.times import WHOLE_MINUTES, seconds, time_role, time_unit

Span = tuple[float, float]
Spans = dict[int, Span]  # by row
# Reads a cell as seconds, given its column's unit.
Clock = Callable[[str, float], float | None]
# The seconds of the recording that a row names, or 0 if it cannot be read.
Length = Callable[[int], float]

ROWS_TRIED = 20
COLUMNS_TRIED = 40
# Annotators round times, so a segment may end a little after its recording.
ROUNDING_SECONDS = 0.5
# A recording's length, as a table gives it to a decimal place or two.
LENGTH_SECONDS = 0.06
SCALE_POINT = re.compile(r"[1-9](?:[.,][05]0*)?")
# Headers with one of these words hold numbers that are no times.
NOT_TIMES = re.compile(
    r"p|id|no|nr|num|n|index|idx|unnamed|take|trial|rep(etition)?|channels?|fold|split|age|year"
    r"|votes?|count|responses|annotator|rater|ratings?|scores?|prob(ability)?|conf(idence)?|level"
    r"|agreement|valence|arousal|dominance|activation|val|act|aro|dom|intensity|naturalness|gender"
    r"|sex|sentence|statement|f|pitch|hz|db|snr|rate|lead|weight|height|size|mean|std|rms|quality"
    r"|words|syllables|chars|characters|ratio|jitter|shimmer|loudness|energy|month|version|rt"
    r"|low|high"
)


def as_typed_minutes(text: str, unit: float) -> float | None:
    time = seconds(text, unit)
    return time / 60 if time and WHOLE_MINUTES.fullmatch(text) else time


def as_days(text: str, unit: float) -> float | None:
    return seconds(text, 86_400)


CLOCK_NOTES: dict[Clock, str] = {
    as_typed_minutes: "Times such as 01:02:00 are read as 1:02, which a spreadsheet turns into "
    "that: as hours, they do not fit the recordings.",
    as_days: "The times are read as fractions of a day, which is how a spreadsheet stores them.",
}


def span_of(
    roles: Roles, row: int, clock: Clock = seconds, may_be_empty: bool = False
) -> Span | None:
    """A row's segment, or None for the whole file. An error's text follows the file's name."""
    times = {
        role: _time(column.cells[row], role, time_unit(column.header)[1], clock)
        for role in TIME_ROLES
        if (column := roles.taken.get(role))
    }
    start, end = times.get("start"), times.get("end")
    if start is not None and (duration := times.get("duration")) is not None:
        end = start + duration
    if may_be_empty and start is not None and start == end:
        return start, start
    return _checked(start, end)


def span_of_mark(mark: Mark) -> Span | None:
    return _checked(_time(mark.start, "start"), _time(mark.end, "end"))


def settle_times(roles: Roles, rows: Sequence[int], length: Length) -> Clock:
    """Check the time columns against the recordings that `rows` name, and choose their clock."""
    if start := roles.taken.get("start"):
        spans, typed = (_spans(roles, rows, clock) for clock in (seconds, as_typed_minutes))
        if "start" in roles.chosen or not _are_other_times(start, spans, typed, length):
            return _choose_clock(roles, spans, typed, length)
        roles.taken = {role: c for role, c in roles.taken.items() if role not in TIME_ROLES}
    if not ("label" in roles.taken and _marks_regions(roles.taken["label"])):
        _refuse_ignored_spans(roles, rows, length)
    return seconds


def _are_other_times(start: Column, spans: Spans, typed: Spans, length: Length) -> bool:
    """Whether `from` heads years or phone numbers, or the files were cut at these times."""
    role = time_role(start.header)
    if role == "from" and not (_count_fitting(spans, length) or _count_fitting(typed, length)):
        return True
    starts_late = any(begin > LENGTH_SECONDS for begin, _ in spans.values())
    whole = (abs(end - begin - length(row)) < LENGTH_SECONDS for row, (begin, end) in spans.items())
    return role != "start" and starts_late and all(whole)


def _choose_clock(roles: Roles, spans: Spans, typed: Spans, length: Length) -> Clock:
    """A spreadsheet may have changed the times. `typed` are the spans by `as_typed_minutes`."""
    columns = [column for role, column in roles.taken.items() if role in TIME_ROLES]
    for column in columns:
        if not time_unit(column.header)[1]:
            raise SerError(
                f"{roles.sheet.path}: {column.header} is not in seconds. Add columns in seconds, "
                f"or give {how_to_set('ignore', ','.join(c.header for c in columns))}."
            )
    cells = [cell for column in columns for cell in column.sample()]
    if spans and all(end < 1 and end - start < 0.005 for start, end in spans.values()):
        return as_days
    if not any(":" in cell for cell in cells):
        _refuse_milliseconds(roles, spans, length)
    clocks = [cell for cell in cells if re.fullmatch(r"\d+:\d\d:\d\d(?: ?[AaPp][Mm])?", cell)]
    if not clocks or not all(map(WHOLE_MINUTES.fullmatch, clocks)):
        return seconds
    as_minutes = _count_fitting(typed, length)
    if as_minutes > 2 * _count_fitting(spans, length):
        return as_typed_minutes
    is_regular = len({end - start for start, end in spans.values()}) == 1
    if as_minutes and len(clocks) == len(cells) and not is_regular:
        raise SerError(
            f"{roles.sheet.path}: every time is a whole minute, such as {max(clocks)}. A "
            "spreadsheet may have taken minutes and seconds for hours and minutes, and both "
            "readings fit the recordings. Write the times as seconds."
        )
    return seconds


def _refuse_ignored_spans(roles: Roles, rows: Sequence[int], length: Length) -> None:
    """Stop if whole files would be used, while free columns may mark segments of them."""
    for column in roles.free():
        if _marks_regions(column):
            raise SerError(
                f"{roles.sheet.path}: {column.header} marks regions, and the labels are for whole "
                f"files. Give {how_to_set('label', column.header)} to use the regions, or "
                f"{how_to_set('ignore', column.header)}."
            )
    # A column that is headed by a class holds its votes or its probability.
    classes = set(map(header_key, set(roles.cells("label"))))
    columns = [column for column in roles.free() if header_key(column.header) not in classes]
    columns = list(filter(_may_hold_times, columns))[:COLUMNS_TRIED]
    untimed = (column for column in columns if not _is_timed(column))
    scales = [column for column in untimed if all(map(SCALE_POINT.fullmatch, column.sample()))]
    # Among several ratings, one is often below another in every row.
    if len(scales) + len(roles.judged.keys() - {"label"}) > 2:
        columns = [column for column in columns if column not in scales]
    filled = {column: _sample([row for row in rows if column.cells[row]]) for column in columns}
    for first, second in permutations(columns, 2):
        gap = roles.sheet.columns.index(second) - roles.sheet.columns.index(first)
        if unit := _unit_that_fits(first, second, gap, filled[first], length):
            role = "duration" if time_role(second.header) == "duration" else "end"
            in_ms = unit != time_unit(first.header)[1]
            raise SerError(
                f"{roles.sheet.path}: {first.header} and {second.header} fit as segments of the "
                f"recordings{', in milliseconds' if in_ms else ''}. To use them, "
                f"{'end both headers with _ms and ' if in_ms else ''}give "
                f"{how_to_set('start', first.header)} and {how_to_set(role, second.header)}. "
                f"For whole files, give {how_to_set('ignore', f'{first.header},{second.header}')}."
            )


def _refuse_milliseconds(roles: Roles, spans: Spans, length: Length) -> None:
    """Times that fit only as milliseconds could as well be samples, so the user must say."""
    too_long = (end - start >= 100 and end > 2 * length(row) for row, (start, end) in spans.items())
    shorter = {row: (start / 1000, end / 1000) for row, (start, end) in spans.items()}
    if all(too_long) and _count_fitting(shorter, length):
        raise SerError(
            f"{roles.sheet.path}: as seconds, the times under {roles.taken['start'].header} run "
            "past the recordings' ends. If they are milliseconds, end the time headers with _ms."
        )


def _unit_that_fits(
    first: Column, second: Column, gap: int, rows: Sequence[int], length: Length
) -> float | None:
    """The unit in which two columns fit as segments. `second` is `gap` columns to the right."""
    cells = {row: (first.cells[row], second.cells[row]) for row in rows}
    cells = {row: pair for row, pair in cells.items() if not any(map(is_missing, pair))}
    whole_numbers = all(cell.isdigit() for pair in cells.values() for cell in pair)
    if not cells or time_role(first.header) == "duration" or (whole_numbers and gap < 0):
        return None
    is_duration = time_role(second.header) == "duration"
    if not _is_timed(first) and set(chain(*cells.values())) <= {"0", "1"}:
        return None  # These are flags.
    ends = ((row, seconds(second.cells[row], time_unit(second.header)[1])) for row in rows)
    are_lengths = (end and abs(end - length(row)) < LENGTH_SECONDS for row, end in ends)
    if (is_duration or not _is_timed(first)) and all(are_lengths):
        return None  # `second` only gives each recording's length.
    named = time_unit(first.header)[1] or 1.0
    tries = [(clock, named, MIN_SECONDS) for clock in (seconds, as_typed_minutes)]
    if gap == 1 or time_role(first.header):
        tries += [(seconds, 0.001, 0.4)]  # With less, any two large numbers would fit as ms.
    for clock, unit, shortest in tries:
        spans = {}
        for row, pair in cells.items():
            start, end = (clock(cell, unit) for cell in pair)
            if start is None or end is None:
                continue
            if (end if is_duration else end - start) >= shortest:
                spans[row] = (start, start + end if is_duration else end)
        enough = 0.8 * len(cells)
        if len(spans) >= enough and _count_fitting(spans, length) >= enough:
            cuts = (max(start, length(row) - end) for row, (start, end) in spans.items())
            return unit if any(cut > MIN_SECONDS for cut in cuts) else None
    return None


def _marks_regions(column: Column) -> bool:
    return any(mark.start for cell in column.sample(50) for mark in marks(cell) or [])


def _may_hold_times(column: Column) -> bool:
    if not _is_timed(column) and any(map(NOT_TIMES.fullmatch, _words(column))):
        return False
    sample = column.sample(50)
    return 2 * sum(seconds(cell) is not None for cell in sample) > len(sample)


def _is_timed(column: Column) -> bool:
    """Whether a word of the header says so, as in `sentence_start`."""
    return any(map(time_role, [column.header, *_words(column)]))


def _words(column: Column) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Za-z][a-z]*", column.header)]


def _time(text: str, role: str, unit: float = 1.0, clock: Clock = seconds) -> float | None:
    if is_missing(text) or text == "None":
        return None
    time = clock(text, unit)
    if time is None:
        raise SerError(
            f"has the {role} {text!r}. Write seconds, such as 62.5, or minutes, as 1:02.5. If the "
            f"column marks no segments, give {how_to_set('ignore')}."
        )
    return time


def _checked(start: float | None, end: float | None) -> Span | None:
    if start is None and end is None:
        return None
    if start is None or end is None:
        raise SerError("needs both a start and an end for its segment, or neither.")
    if end <= start:
        raise SerError(f"has a segment that ends at {end:g} s, which is not after its start.")
    return round(start, 6), round(end, 6)


def _spans(roles: Roles, rows: Sequence[int], clock: Clock) -> Spans:
    spans = {}
    for row in _sample(rows):
        with suppress(SerError):  # The row is named when its clip is made.
            if span := span_of(roles, row, clock):
                spans[row] = span
    return spans


def _count_fitting(spans: Spans, length: Length) -> int:
    return sum(
        end - start <= MAX_CLIP_SECONDS and end <= length(row) + ROUNDING_SECONDS
        for row, (start, end) in spans.items()
    )


def _sample(rows: Sequence[int]) -> Sequence[int]:
    return rows[:: len(rows) // ROWS_TRIED + 1]
