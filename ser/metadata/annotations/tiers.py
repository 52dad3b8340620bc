"""What every annotation format comes down to."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ser.metadata.text import tidy


class Interval(NamedTuple):
    """In seconds of the recording. A point ends where it starts."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Tier:
    """`intervals` are in order of time. Neither they nor `points` hold an empty text."""

    name: str
    intervals: list[Interval]
    points: list[Interval] = field(default_factory=list)
    participant: str = ""
    """Whose speech it is about, if the file says so."""

    has_vocabulary: bool = False
    """Whether its texts were picked from a fixed list."""

    is_estimated: bool = False
    """Whether some boundaries have no time in the file, and were spread evenly."""

    blanks: list[Interval] = field(default_factory=list)
    """The intervals with no text."""


def tier_of(name: str, entries: Iterable[Interval]) -> Tier:
    tidied = sorted(entry._replace(text=tidy(entry.text)) for entry in entries)
    filled = [entry for entry in tidied if entry.text]
    blanks = [entry for entry in tidied if not entry.text and entry.end > entry.start]
    intervals = [entry for entry in filled if entry.end > entry.start]
    return Tier(
        tidy(name),
        intervals,
        [entry for entry in filled if entry.end <= entry.start],
        blanks=blanks,
    )


def decoded(data: bytes) -> str:
    """By Praat's own rule: UTF-16, or else UTF-8, or else Latin-1 as Windows extends it."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:2]:  # Both formats start with ASCII, whose zero byte shows the order.
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
