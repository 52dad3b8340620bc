"""From the command line's words about a corpus to its settings."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ser.core.validation import parse
from ser.corpora.registry import CORPORA
from ser.corpora.settings import CorpusSettings, Source
from ser.errors import SerError, suggestion
from ser.metadata import COLUMN_ROLES
from ser.project.creation import apply_change


def source_of(
    corpus: str, labels: Path | None, pattern: str | None, columns: Sequence[str] = ()
) -> Source:
    """`corpus` is a folder, a built-in corpus's name, or a copy's folder of that name."""
    table = str(labels) if labels else None
    name, named = corpus.lower(), [name for name in CORPORA.names() if name != "custom"]
    folder = Path(corpus).expanduser()
    if name in named and not (labels or pattern or (columns and folder.is_dir())):
        return Source(name, str(folder) if folder.is_dir() else None, columns=_headers(columns))
    if not folder.is_dir():
        raise SerError(f"{corpus} is no folder or built-in corpus. {suggestion(corpus, named)}")
    return Source("custom", str(folder), table, pattern, _headers(columns))


def corpus_of(source: Source, changes: Sequence[str]) -> CorpusSettings:
    """The source with the `corpus.*` parameters in `changes`, each as `name=value`."""
    params = {"corpus": asdict(source)}
    for change in changes:
        if not change.removeprefix("+").startswith("corpus."):
            raise SerError(
                f"Cannot use --set {change}. This command takes only corpus.* parameters, such as "
                "corpus.skip_bad=true."
            )
        apply_change(params, change)
    return parse(CorpusSettings, params["corpus"], ("corpus",), origin="of --set")


def _headers(columns: Sequence[str]) -> dict[str, Any]:
    """`corpus.columns`, from each `ROLE=HEADER`."""
    headers: dict[str, Any] = {}
    for column in columns:
        role, _, header = (part.strip() for part in column.partition("="))
        role = role.lower()
        if not header:
            raise SerError(f"Cannot read --column {column}. Write it like label=Emotion.")
        if role not in COLUMN_ROLES:
            raise SerError(
                f"--column {column}: {role} is no role. {suggestion(role, COLUMN_ROLES)}"
            )
        if role == "ignore":
            headers.setdefault(role, []).append(header)
        elif headers.setdefault(role, header) != header:
            raise SerError(f"--column gives {role} two headers: {headers[role]} and {header}.")
    return headers
