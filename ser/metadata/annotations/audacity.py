"""Audacity's label files: a start, an end and a text on each line, with tabs between them.

The format has no tiers, so a text may hold fields: `anger | arousal=4.2 | speaker=anna`.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ser.errors import SerError
from ser.metadata.annotations.names import tier_name
from ser.metadata.annotations.tiers import Interval, Tier, decoded, tier_of

TIER = "Audacity"
"""The name of the tier that the plain texts make."""
TIME = r" *(-?\d{1,9}(?:[.,]\d*)?(?:[eE][-+]?\d\d?)?) *"
LINE = re.compile(rf"{TIME}\t{TIME}(?:\t(.*))?")
# A line that starts with a backslash gives the frequencies of the label above it.
FREQUENCIES = "\\"
PART = re.compile(r"(?:\\.?|[^|\\])++")
FIELD = re.compile(r"((?:\\.|[^=\\])++)=(.*)")


def audacity_tiers(data: bytes, path: Path) -> list[Tier]:
    """No tier if the text is no label file, such as a transcript."""
    numbered = enumerate(re.split(r"\r\n?|\n", decoded(data)), 1)
    lines = [(n, line) for n, line in numbered if line.strip() and not line.startswith(FREQUENCIES)]
    matches = [LINE.fullmatch(line) for _, line in lines]
    if not lines or not (matches[0] or 2 * matches.count(None) <= len(lines)):
        return []
    tiers: dict[str, list[Interval]] = defaultdict(list)
    for (number, line), found in zip(lines, matches, strict=True):
        if not (found or tiers or re.search(r"(^|\t)[\d.,]+\t", line)):
            continue  # A title or a header.
        times = [float(time.replace(",", ".")) for time in found.groups()[:2]] if found else []
        if not found or times[1] < times[0]:
            raise SerError(
                f"Line {number} of {path} is not an Audacity label: a start and a later end in "
                "seconds, then the text, with tabs between them."
            )
        fields = _fields(found[3] or "")
        speaker, channel = fields.pop("speaker", ""), fields.pop("channel", "")
        party = ", ".join(filter(None, [speaker, channel and f"channel {channel}"]))
        for name, text in fields.items():
            tiers[tier_name(name, party)].append(Interval(times[0], times[1], text))
    return [tier_of(name, entries) for name, entries in tiers.items()]


def label_line(start: float, end: float, text: str, fields: Mapping[str, str]) -> str:
    parts = [_escaped(text), *(f"{_escaped(k)}={_escaped(value)}" for k, value in fields.items())]
    return f"{start:.6f}\t{end:.6f}\t{' | '.join(filter(None, parts))}\n"


def _fields(text: str) -> dict[str, str]:
    plain, fields = [], {}
    for part in PART.findall(text):
        if named := FIELD.fullmatch(part):
            fields[_unescaped(named[1]).lower()] = _unescaped(named[2])
        else:
            plain.append(_unescaped(part))
    return {TIER: " | ".join(plain), **fields}


def _escaped(text: str) -> str:
    return re.sub(r"([\\|=])", r"\\\1", " ".join(text.split()))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\|=])", r"\1", text).strip()
