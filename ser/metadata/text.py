"""Users' text: the form in which it is compared, and how messages list it."""

import re
import unicodedata
from collections.abc import Sequence

from ser.core.text import FORMULA_STARTS

INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\x00\x1a]")
# How R, pandas, databases, spreadsheets and people write an empty cell.
MISSING = {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", "-", "--", "\u2013", "?"}
MISSING |= {"\u2014", "#n/a", "#nv", "#value!", "#ref!", "#name?", "#div/0!"}


def tidy(text: str) -> str:
    """Text without the differences that nobody sees."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", INVISIBLE.sub("", text))
    return " ".join(text.split())


def lowered(text: str) -> str:
    return tidy(text).lower().replace("\N{MINUS SIGN}", "-")


def header_key(header: str) -> str:
    return re.sub(r"[\W_]", "", tidy(header).lower())


def plain_name(text: str) -> str:
    return re.sub(r"[\W_]+", "_", tidy(text).lower()).strip("_")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def unescaped(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the text as a formula."""
    return cell.removeprefix("'") if cell[1:].startswith(FORMULA_STARTS) else cell


def some(names: Sequence[str], separator: str = ", ", most: int = 10) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more
