"""Praat's TextGrid files: long, short or binary."""

import io
import math
import re
import struct
from pathlib import Path

from ser.errors import SerError
from ser.metadata.annotations.tiers import Interval, Tier, decoded, tier_of

# Praat reads quoted texts, flags and free-standing numbers. The rest, and all after !, is comment.
VALUE = re.compile(r'![^\r\n]*|("(?:[^"]|"")*+"|<\w+>|(?<![^\s=])[-+]?\.?\d\S*+)')
HEADER_VALUES = 6
TIER_HEADER_VALUES = 5


def textgrid_tiers(data: bytes, path: Path) -> list[Tier]:
    from praatio.utilities.errors import PraatioException

    try:
        tiers = _binary(data) if data.startswith(b"ooBinaryFile") else _text(decoded(data))
        if not all(math.isfinite(e.start + e.end) for tier in tiers for e in tier.intervals):
            raise ValueError("a time is infinite")
    except (ValueError, LookupError, TypeError, struct.error, PraatioException) as error:
        raise SerError(
            f"{path} is cut short, or is not a TextGrid. Open it in Praat and use Save as text "
            "file."
        ) from error
    return tiers


def _text(text: str) -> list[Tier]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    values = [value for value in VALUE.findall(text) if value]
    if not values[1].startswith('"TextGrid'):
        raise ValueError("another kind of Praat object")
    if values[4] == "<absent>" or values[5] == "0":
        return []
    # praatio gets the short form, since in the long one it loses signs and fails on 5e-05.
    lines = (value if value[0] == '"' else value.replace(",", ".") for value in values[2:])
    short = '"ooTextFile short"\n"TextGrid"\n\n' + "\n".join(lines) + "\n"
    tiers, at = [], HEADER_VALUES
    for tier in parseTextgridStr(short, includeEmptyIntervals=True)["tiers"]:
        entries, at = tier["entries"], at + TIER_HEADER_VALUES
        # praatio stops at the first fault without a word.
        if len(entries) != int(values[at - 1]):
            raise ValueError("intervals are missing")
        at += sum(map(len, entries))
        spans = (Interval(float(entry[0]), float(entry[-2]), entry[-1]) for entry in entries)
        tiers.append(tier_of(tier["name"], spans))
    if len(tiers) != int(values[5]):
        raise ValueError("tiers are missing")
    return tiers


def _binary(data: bytes) -> list[Tier]:
    from pympi.Praat import TextGrid

    grid = TextGrid(xmax=0)
    try:
        grid.from_file(io.BytesIO(data))
    except Exception as error:  # pympi raises the base class.
        raise ValueError(error) from error
    return [
        tier_of(tier.name, (Interval(entry[0], entry[-2], entry[-1]) for entry in tier.intervals))
        for tier in grid.tiers
    ]
