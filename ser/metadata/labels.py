"""Class names, told apart from the placeholders and ratings that a label column may hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from unicodedata import normalize

from ser.metadata.text import header_key, is_missing, lowered, unescaped

NUMBER = re.compile(r"[-+]?(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d\d?)?%?")
UNLABELLED = {"unlabelled", "unlabeled", "nolabel", "tbd", "todo"}
MOST_CLASS_CODES = 40


def class_name(label: str) -> str:
    """Empty for a placeholder. Spreadsheets and pandas write the code 1 as 1.0."""
    name = unescaped(lowered(label).strip('" '))
    if (value := number(name)) is not None and value.is_integer() and not name.isdigit():
        return str(int(value))
    return "" if is_missing(name) or header_key(name) in UNLABELLED else name


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """`01` and `1` are one class, as are `sad.` and `sad`. Alone, each stays as it is."""
    spellings = defaultdict(set)
    for name in names:
        plain = normalize("NFKC", name).removesuffix(".")
        spellings[(plain.lstrip("0") or "0") if plain.isdigit() else plain].add(name)
    return {name: min(sorted(same), key=len) for same in spellings.values() for name in same}


def is_no_speech(name: str) -> bool:
    return header_key(name) == "nospeech"


def number(text: str) -> float | None:
    if not NUMBER.fullmatch(text):
        return None
    return float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)


def is_rating(name: str) -> bool:
    value = number(name)
    return value is not None and not value.is_integer()


def are_ratings(names: Iterable[str]) -> bool:
    """Class codes are whole numbers, and few: they repeat, or they lie close together."""
    values = [number(name) for name in names if name]
    counts = Counter(value for value in values if value is not None)
    if 2 * counts.total() <= len(values):
        return False
    if len(counts) > MOST_CLASS_CODES or not all(value.is_integer() for value in counts):
        return True
    scattered = len(counts) > 3 and max(counts) - min(counts) > 3 * len(counts)
    return scattered and 2 * len(counts) > counts.total()
