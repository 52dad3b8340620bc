"""The errors that users see as a message, with no traceback."""

import difflib
from collections.abc import Iterable, Sequence

MOST_LISTED = 50


class SerError(Exception):
    """Something the user can fix. The message names the cause and the fix."""


def listed(lines: Sequence[str], most: int = MOST_LISTED) -> str:
    """An indented list to end a message with."""
    shown = [*lines[:most], f"... and {len(lines) - most} more"] if len(lines) > most else lines
    return "".join(f"\n  {line}" for line in shown)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The nearest choice to a misspelt word, or else all of them."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(choices)}."
