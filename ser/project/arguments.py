"""From the command line's words about a corpus to its settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ser.core.validation import parse
from ser.corpora.registry import CORPORA
from ser.corpora.settings import CorpusSettings, Source
from ser.errors import SerError, suggestion
from ser.metadata import COLUMN_ROLES, NO_LABEL, SCALES
from ser.metadata.text import plain_name
from ser.project.creation import apply_change, as_params


def source_of(
    corpus: str,
    labels: Path | None,
    pattern: str | None,
    columns: Sequence[str] = (),
    changes: Sequence[str] = (),
    ratings: Sequence[str] = (),
) -> Source:
    """`corpus` is a folder, a built-in corpus's name, or a copy's folder of that name.

    Of `changes`, only the ratings and attributes are read here, as `columns` may name them.
    `ratings` are a model's, which `columns` may name as they may the usual scales.
    """
    name, named = corpus.lower(), [name for name in CORPORA.names() if name != "custom"]
    folder = Path(corpus).expanduser()
    given = _names_and_columns(columns, changes, scales={*SCALES, *ratings})
    has_headers = given["columns"] not in ({}, {"label": NO_LABEL})
    if name in named and not (labels or pattern or (has_headers and folder.is_dir())):
        given |= {"name": name, "path": str(folder) if folder.is_dir() else None}
    elif folder.is_dir():
        given |= {"path": str(folder), "labels": labels and str(labels), "pattern": pattern}
    else:
        raise SerError(f"{corpus} is no folder or built-in corpus. {suggestion(corpus, named)}")
    return parse(Source, given, ("corpus",), origin="of --column and --set")


def corpus_of(source: Source, changes: Sequence[str]) -> CorpusSettings:
    """The source with the `corpus.*` parameters in `changes`, each as `name=value`."""
    params = {"corpus": as_params(source)}
    for change in changes:
        if not change.removeprefix("+").startswith("corpus."):
            raise SerError(
                f"Cannot use --set {change}. This command takes only corpus.* parameters, such as "
                "corpus.skip_bad=true."
            )
        apply_change(params, change)
    return parse(CorpusSettings, params["corpus"], ("corpus",), origin="of --set")


def _names_and_columns(
    columns: Sequence[str], changes: Sequence[str], scales: set[str]
) -> dict[str, Any]:
    """`--column arousal=HEADER` alone asks for one of `scales`, unless `corpus.ratings` is set."""
    params: dict[str, Any] = {"corpus": {}}
    for change in changes:
        if change.removeprefix("+").startswith(("corpus.ratings=", "corpus.attributes=")):
            apply_change(params, change)
    names = parse(Source, params["corpus"], ("corpus",), origin="of --set")
    roles = [plain_name(column.partition("=")[0]) for column in columns]
    ratings = [*names.ratings] or [r for r in roles if r in scales and r not in names.attributes]
    headers: dict[str, Any] = {}
    for role, column in zip(roles, columns, strict=True):
        if not (header := column.partition("=")[2].strip()):
            raise SerError(f"Cannot read --column {column}. Write it like label=Emotion.")
        if role not in (known := [*COLUMN_ROLES, *ratings, *names.attributes]):
            raise SerError(
                f"--column {column}: {role} is no role. {suggestion(role, known)} If it is a "
                "rating or an attribute, name it in corpus.ratings or corpus.attributes, as in "
                f"-S 'corpus.ratings=[{','.join([*ratings, role])}]'."
            )
        own = headers.setdefault(role, [])
        if header not in own:
            own.append(header)
        if len(own) > 1 and role not in ("ignore", "label", *ratings):
            raise SerError(f"--column gives {role} two headers: {own[0]} and {header}.")
    plain = {role: own if own[1:] or role == "ignore" else own[0] for role, own in headers.items()}
    return {"ratings": ratings, "attributes": [*names.attributes], "columns": plain}
