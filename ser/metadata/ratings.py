"""Ratings as a table's cells hold them, told apart from the codes for a missing answer."""

import re
from collections.abc import Collection, Iterable

from ser.errors import SerError
from ser.metadata.labels import class_name, number
from ser.metadata.sheets import Column
from ser.metadata.text import plain_name

# R and pandas are covered by `class_name`. These are Python's, and SPSS's and Stata's.
BLANKS = {"", "none", "."}
# What questionnaires write for no answer: -9, 99, 998, -77, 8888 and the like.
CODE = re.compile(r"-9|-?(?:9+[789]|77+|88+)")
# A value is far outside a scale when the gap to it is this many times the scale's range.
FAR = 3
FEWEST_POINTS = 3


def rating(cell: str) -> float | None:
    """None if it is missing. An error's text follows the rating's name."""
    if (text := class_name(cell)) in BLANKS:
        return None
    if (value := number(text)) is None:
        raise SerError(f"{cell[:60]!r}, which is no number. Correct it, or leave the cell empty.")
    return value


def how_to_rate(columns: Iterable[Column]) -> str:
    """A sentence to end a message with, if any of these columns could be a rating."""
    names = {plain_name(column.header): column for column in columns if _is_numeric(column)}
    names = {name: names[name] for name in names if not name.endswith(("_low", "_high"))}
    if not names:
        return ""
    if column := names.get("label"):
        return (
            " To predict its numbers, give -S corpus.ratings=[rating] and "
            f"--column rating={column.header}."
        )
    return (
        " To predict numbers, name their columns in corpus.ratings, as in "
        f"-S 'corpus.ratings=[{','.join(list(names)[:3])}]'."
    )


def doubtful(values: Collection[float]) -> dict[float, str]:
    """The codes and strays among a rating's values, each with the end of a note on it."""
    codes, far = missing_codes(values), "far from its other values."
    missing = f"{far} That is taken for a missing rating."
    used = f"{far} It is used as it is. If it is a slip or a code, empty it."
    return dict.fromkeys(sorted(codes), missing) | dict.fromkeys(strays(set(values) - codes), used)


def missing_codes(values: Iterable[float]) -> set[float]:
    """The values that are written like such a code, and that the scale has no room for."""
    distinct = set(values)
    codes = {value for value in distinct if CODE.fullmatch(f"{value:g}")}
    scale = distinct - codes
    if len(scale) < 2:
        return set()
    low, high = min(scale), max(scale)
    reach = FAR * (high - low)
    return {code for code in codes if code < 0 <= low or not low - reach <= code <= high + reach}


def strays(values: Iterable[float]) -> list[float]:
    """The lowest or highest value, if it lies apart: 45 for 4.5, or 9 or -1 beside 1 to 5."""
    points = sorted(set(values))
    if len(points) <= FEWEST_POINTS:
        return []
    (lowest, low), (high, highest) = points[:2], points[-2:]
    is_low = low - lowest >= highest - low or (lowest == -1 and low >= 0 and high > FEWEST_POINTS)
    is_apart = {lowest: is_low, highest: highest - high >= high - lowest}
    return [value for value, apart in is_apart.items() if apart]


def _is_numeric(column: Column) -> bool:
    sample = column.sample(50)
    return 2 * sum(number(class_name(cell)) is not None for cell in sample) > len(sample)
