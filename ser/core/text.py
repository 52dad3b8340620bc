"""Users' labels and names, written so that they stay text."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def printable(text: str) -> str:
    """Escape control codes, which steer a terminal, and bytes of a name that are not Unicode."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_error(message: str) -> None:
    """For a fault that a command goes on after."""
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def plain_console(**options: Any) -> Any:
    """A rich console that takes no text for markup, and breaks no lines."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, **options)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&|])", r"\\\1", " ".join(text.split()))


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    header = list(rows[0])
    lines = [header, ["---"] * len(header), *([row[key] for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(map(markdown_text, line))} |" for line in lines)
