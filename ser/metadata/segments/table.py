"""A table of segments, from a file or from Python: times, and perhaps file, speaker and channel."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ser.errors import SerError
from ser.metadata.channels import Channels
from ser.metadata.filenames import has_audio_suffix
from ser.metadata.roles import Roles, how_to_set
from ser.metadata.segments.rows import Lengths, Listing, OwnSegment
from ser.metadata.sheets import Column, Sheet, headers
from ser.metadata.spans import CLOCK_NOTES, settle_times, span_of
from ser.metadata.text import header_key, is_missing, tidy, unescaped

SPEAKER_HEADERS = {"speakerlabel", "speakertag", "role", "party", "who"}
# These may number the rows or hold what was said.
VAGUE_HEADERS = {"id", "name", "utterance", "utteranceid", "uttid", "clipid"}


def table_listing(sheet: Sheet, columns: Mapping[str, Any], lengths: Lengths) -> Listing:
    if sheet.fault:
        raise SerError(sheet.fault)
    roles = _roles(sheet, columns)
    names = [unescaped(cell) for cell in roles.cells("file")]
    if "" in names and any(names):
        place = sheet.place(names.index(""))
        raise SerError(f"{sheet.path}, {place} names no file. Fill the file column in every row.")
    length_of = lengths(list(dict.fromkeys(names)))
    rows = [row for row, name in enumerate(names) if name in length_of]
    clock = settle_times(roles, rows, lambda row: length_of[names[row]]())
    channels = Channels(roles.taken.get("channel"))
    segments: dict[str, list[OwnSegment]] = {name: [] for name in names}
    for row in rows:
        speaker = roles.cell("speaker", row)
        try:
            span = span_of(roles, row, clock, may_be_empty=True) or (0.0, math.inf)
            party = None if is_missing(speaker) else unescaped(speaker), channels.of(row)
        except SerError as error:
            raise SerError(f"{sheet.path}, {sheet.place(row)} {error}") from error
        segments[names[row]].append(OwnSegment(*span, *party))
    notes = [CLOCK_NOTES[clock]] if clock in CLOCK_NOTES else []
    if channels.from_zero:
        notes.append("the segments have a channel 0, which is taken for the first")
    if not roles.taken.keys() & {"speaker", "channel"} and (unused := roles.free()):
        notes.append(
            f"the segments have no speakers: if one of the columns {headers(unused)} holds them, "
            "give --column speaker=HEADER"
        )
    return Listing(segments, notes)


def sheet_of(given: Any) -> Sheet:
    """A DataFrame, or a series of mappings, `Segment`s or (start, end, speaker, channel)."""
    if hasattr(given, "itertracks"):  # pyannote's Annotation
        given = [(span.start, span.end, who) for span, _, who in given.itertracks(yield_label=True)]
    elif hasattr(given, "to_dict") and hasattr(given, "columns"):
        given = given.to_dict("records")
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise _no_segments(given)
    records = list(map(_record, given))
    names = dict.fromkeys(name for record in records for name in record)
    columns = [Column(str(name), [_text(each.get(name)) for each in records]) for name in names]
    fault = "" if records else "segments is empty. To have ser find them, leave it out."
    return Sheet(Path("segments"), columns, list(range(len(records))), fault, "item")


def _roles(sheet: Sheet, columns: Mapping[str, Any]) -> Roles:
    roles = Roles(sheet, columns)
    for role, header in roles.absent.items():
        raise SerError(f"{sheet.path} has no {role} column {header}. {sheet.list_columns()}")
    roles.take("speaker", "channel")
    roles.take_times()
    if "start" not in roles.taken:
        raise SerError(
            f"{sheet.path} marks no segments. {sheet.list_columns()} Head its times start and "
            f"end, or give {how_to_set('start')} and {how_to_set('end')}."
        )
    others = {
        "speaker": [c for c in roles.free() if header_key(c.header) in SPEAKER_HEADERS],
        "file": list(filter(_names_files, roles.candidates("file")))
        + [c for c in roles.unknown() if c.sample() and all(map(has_audio_suffix, c.sample()))],
    }
    roles.taken = {role: found[0] for role, found in others.items() if found} | roles.taken
    return roles


def _names_files(column: Column) -> bool:
    is_vague = header_key(column.header) in VAGUE_HEADERS
    return any(map(has_audio_suffix, column.sample())) if is_vague else bool(column.sample())


def _record(item: Any) -> Mapping[Any, Any]:
    if isinstance(item, Mapping):
        return item
    if hasattr(item, "start") and hasattr(item, "end"):
        return {name: getattr(item, name, None) for name in OwnSegment._fields}
    if isinstance(item, str | bytes) or not isinstance(item, Iterable):
        raise _no_segments(item)
    if not 2 <= len(values := list(item)) <= len(OwnSegment._fields):
        raise _no_segments(item)
    return dict(zip(OwnSegment._fields, values, strict=False))


def _text(value: Any) -> str:
    return "" if value is None else tidy(str(value))


def _no_segments(value: Any) -> SerError:
    return SerError(
        f"segments cannot be read from {value!r:.60}. Give a file's path, a DataFrame, or a list "
        "such as [(0.5, 3.2, 'agent'), (3.4, 6.0, 'customer')]."
    )
