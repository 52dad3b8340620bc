"""The errors that users see as a message, with no traceback."""

import difflib
import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

MOST_LISTED = 50
FULL_DISK = "\nFree some disk space and run again. Finished clips and folds are kept."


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


def is_full_disk(error: Exception) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def libraries_needed(by: str) -> Iterator[None]:
    """Name a library that an install for prediction, or one without an extra, lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (library := (error.name or "").partition(".")[0]) in ("", "ser"):
            raise
        raise SerError(
            f"{by} needs {library}, which is not installed. Install it, or in a checkout of ser "
            "run: pip install ."
        ) from error


@contextmanager
def messages_only() -> Iterator[None]:
    """End the program with a message on any fault that is not ser's own."""
    try:
        yield
    except (SerError, OSError) as error:
        sys.exit(f"Error: {error}{FULL_DISK if is_full_disk(error) else ''}")
    except (MemoryError, RuntimeError) as error:
        # By name, so that torch need not be imported.
        if not isinstance(error, BrokenExecutor) and "MemoryError" not in type(error).__name__:
            raise
        sys.exit("Error: a worker was killed or memory ran out. Lower SER_WORKERS and run again.")
    except KeyboardInterrupt:
        print("Interrupted. Finished clips and folds are kept.", file=sys.stderr)
        sys.exit(130)
