"""Audacity's label files: a start, an end and a text on each line, with tabs between them."""

import re
from pathlib import Path

from ser.errors import SerError
from ser.metadata.annotations.tiers import Interval, Tier, decoded, tier_of

TIER = "label"
"""The file has no tiers of its own."""
TIME = r" *(-?\d{1,9}(?:[.,]\d*)?) *"
LINE = re.compile(rf"{TIME}\t{TIME}(?:\t(.*))?")
# A line that starts with a backslash gives the frequencies of the label above it.
FREQUENCIES = "\\"


def audacity_tiers(data: bytes, path: Path) -> list[Tier]:
    """No tier if the text does not start as a label file does, such as a transcript."""
    entries: list[Interval] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", decoded(data)), 1):
        if not line.strip() or (entries and line.startswith(FREQUENCIES)):
            continue
        if found := LINE.fullmatch(line):
            start, end = (float(time.replace(",", ".")) for time in found.groups()[:2])
            entries.append(Interval(start, end, found[3] or ""))
        elif not entries:
            return []
        if not found or end < start:
            raise SerError(
                f"Line {number} of {path} is not an Audacity label: a start and a later end in "
                "seconds, then the text, with tabs between them."
            )
    return [tier_of(TIER, entries)] if entries else []
