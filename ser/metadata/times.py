"""Times in a table: the headers that they stand under, and the ways that they are written."""

import re
from functools import lru_cache

from ser.metadata.text import header_key

NUMBER = r"(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?"
CLOCK = re.compile(rf"(?:(\d{{1,3}}):)?(\d{{1,4}}):({NUMBER})(?: ?s| ?([ap])m)?", re.IGNORECASE)
TIMEDELTA = re.compile(
    r"\d+ days?(?:,? \+?[\d:.]+)?|P(?:\d+D)?T[\dHMS.]+|(?:[\d.]+ ?(?:ms|min|sec|seconds?|[hms]) ?)+"
)
# What a spreadsheet makes of a typed 1:02, which it takes for hours and minutes.
WHOLE_MINUTES = re.compile(r"\d+:\d\d:00(?: ?[ap]m)?", re.IGNORECASE)

# Seconds in each unit, best first. Frames and samples have no known length.
UNITS = {
    "ssmsec|s|secs?|seconds?": 1.0,
    "h?h?mmss(?:ms|fff|sss|msec)?": 1.0,
    "ms|msecs?|millis|millisec(?:ond)?s?": 0.001,
    "mins?|minutes?": 60.0,
    "samples?|frames?|pal|ntsc|smpte": 0.0,
}
ROLE_WORDS = {
    "start": "start|begin|beginning|onset|tmin|xmin",
    "end": "end|stop|finish|tmax|xmax",
    "duration": "duration|dur|length",
    # These mean something only beside one another.
    "offset": "offset",
    "from": "from",
    "to": "to",
}
HEADER = re.compile(
    "(?:segment|seg|utterance|utt|clip|region|event|speech|audio|time|t)?"
    f"(?:{'|'.join(f'(?P<{role}>{words})' for role, words in ROLE_WORDS.items())})"
    f"(?:time|timestamp)?(?:in)?(?P<unit>{'|'.join(UNITS)})?"
)


def time_role(header: str) -> str | None:
    found = HEADER.fullmatch(header_key(header))
    return next(role for role in ROLE_WORDS if found[role]) if found else None


@lru_cache
def time_unit(header: str) -> tuple[int, float]:
    """The rank in `UNITS` of the unit that a header ends with, and its seconds."""
    known = HEADER.fullmatch(header_key(header))
    last_word = "".join(re.findall("[A-Za-z][a-z]*", header)[1:][-1:]).lower()
    unit = (known["unit"] or "") if known else last_word
    fitting = (pair for pair in enumerate(UNITS.items()) if re.fullmatch(pair[1][0], unit))
    return next(((rank, length) for rank, (_, length) in fitting), (0, 1.0))


def is_date(text: str) -> bool:
    """A moment in this century. Earlier dates are how programs write a bare time of day."""
    return bool(re.match(r"20\d\d[-/]\d\d?[-/]\d|\d\d?[-/.]\d\d?[-/.]20\d\d", text))


def seconds(text: str, unit: float = 1.0) -> float | None:
    """None if the text is no time. `unit` applies to bare numbers."""
    if re.fullmatch(NUMBER, text):
        return float(text.replace(",", ".")) * unit
    if clock := CLOCK.fullmatch(text):
        hours, minutes, rest = (float((n or "0").replace(",", ".")) for n in clock.groups()[:3])
        if clock[4]:
            noon = 12 if clock[4] in "pP" else 0
            if not clock[1]:  # 12:05 AM is a typed 0:05
                return 60 * (minutes % 12 + noon) + rest
            hours = hours % 12 + noon
        return 3600 * hours + 60 * minutes + rest
    text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    if not TIMEDELTA.fullmatch(text[:40]):
        return None
    import pandas as pd  # An install for prediction reads segments without it.

    try:
        return pd.Timedelta(text).value / 1e9
    except (ValueError, OverflowError):
        return None
