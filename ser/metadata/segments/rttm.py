"""RTTM, as diarisers write it: `SPEAKER file channel start duration <NA> <NA> name <NA> <NA>`."""

import re
from collections import defaultdict
from pathlib import Path

from ser.errors import SerError
from ser.metadata.segments.rows import Listing, OwnSegment
from ser.metadata.text import tidy

START = re.compile(r"\s*(?:[;#][^\r\n]*\s*)*+(?:SPEAKER|SPKR-INFO)(?:[ \t]+\S+){2}[ \t]+[-\d.<]")
NUMBER = r"-?(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d\d?)?"
SCORE = rf"(?:<NA>|{NUMBER})"
# The file and the name may hold spaces, which the format forbids and some tools write.
TURN = re.compile(
    rf"SPEAKER (?P<file>.+?) (?P<channel>\S+) (?P<start>{NUMBER}) (?P<duration>{NUMBER})"
    rf"(?: [^\d\s]\S* \S+ (?P<speaker>.+?)(?:(?: {SCORE}){{0,2}}| {SCORE} <NA> [^<].*))?",
    re.IGNORECASE,
)
LONGEST_LINE = 1000
EMPTY = "<NA>"


def rttm_listing(text: str, path: Path) -> Listing:
    turns = defaultdict(list)
    for number, line in enumerate(map(tidy, re.split(r"\r\n?|\n", text)), 1):
        kind = line.partition(" ")[0].upper()
        if "SPEAKER" not in kind or kind[0] in ";#":  # Other lines are words, noises or comments.
            continue
        turn = TURN.fullmatch(line) if len(line) < LONGEST_LINE else None
        if not turn or turn["duration"].startswith("-"):
            raise SerError(
                f"Line {number} of {path} is not an RTTM turn. Write it as: SPEAKER file channel "
                "start duration <NA> <NA> name <NA> <NA>, with times in seconds."
            )
        turns[_named(turn["file"]) or ""].append(turn)
    return Listing({name: _segments(own) for name, own in turns.items()})


def _segments(turns: list[re.Match[str]]) -> list[OwnSegment]:
    channels = _channels({turn["channel"].upper() for turn in turns})
    segments = []
    for turn in turns:
        start, duration = (float(turn[key].replace(",", ".")) for key in ("start", "duration"))
        speaker, channel = _named(turn["speaker"]), channels.get(turn["channel"].upper())
        segments.append(OwnSegment(start, round(start + duration, 6), speaker, channel))
    return segments


def _channels(written: set[str]) -> dict[str, int]:
    """A diariser that heard the mix writes 1, or 0, on every line. That names no channel."""
    if written <= {"A", "B"} and written != {"A"}:
        return {"A": 1, "B": 2}
    numbers = {text: int(text) for text in written if text.isdecimal()}
    if set(numbers.values()) in ({0}, {1}):
        return {}
    shift = 1 if 0 in numbers.values() else 0
    return {text: number + shift for text, number in numbers.items()}


def _named(field: str | None) -> str | None:
    return None if field is None or field.upper() == EMPTY else field
