"""From the command line's words about a corpus to its settings."""

from pathlib import Path
from typing import Any, get_args

from ser.errors import SerError, suggestion
from ser.settings import Source

BUILT_IN = [name for name in get_args(Source.__annotations__["name"]) if name != "custom"]


def source_of(corpus: str, labels: Path | None, pattern: str | None) -> Source:
    """`corpus` is a folder, a built-in corpus's name, or a copy's folder of that name."""
    table = str(labels) if labels else None
    name: Any = corpus.lower()
    folder = Path(corpus).expanduser()
    if name in BUILT_IN and not (labels or pattern):
        return Source(name, str(folder) if folder.is_dir() else None)
    if not folder.is_dir():
        raise SerError(f"{corpus} is no folder or built-in corpus. {suggestion(corpus, BUILT_IN)}")
    return Source("custom", str(folder), table, pattern)
