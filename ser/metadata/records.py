"""JSON and JSON Lines as rows: Hugging Face's metadata, manifests, Label Studio's exports."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ser.errors import SerError
from ser.metadata.label_studio import annotations_of, is_task
from ser.metadata.table_files import Line, check_size

MOST_FIELDS = 200
START = re.compile(r'\s*(\{\s*"|\[\s*\{)')
TOKEN = re.compile(r"[^\s\x1a\ufeff]")


def record_rows(text: str, path: Path) -> list[Line]:
    """A header of every field, and then a row for each record, numbered from 1."""
    try:
        records = [dict(_flat(record)) for record in _records(text)]
    except (ValueError, RecursionError) as error:
        raise SerError(f"{path} is not valid JSON ({error}). Export it again.") from error
    check_size(path, rows=len(records))
    header = list(dict.fromkeys(name for record in records for name in record))[:MOST_FIELDS]
    rows = ([record.get(name, "") for name in header] for record in records)
    return list(enumerate([header, *rows]))


def _records(text: str) -> Iterator[dict[str, Any]]:
    values, decoder, at = [], json.JSONDecoder(), 0
    while token := TOKEN.search(text, at):
        value, at = decoder.raw_decode(text, token.start())
        values.append(value)
    for value in _unwrapped(values[0]) if len(values) == 1 else values:
        if is_task(value):
            yield from annotations_of(value)
        elif isinstance(value, dict):
            yield value


def _unwrapped(value: Any) -> list[Any]:
    """Records come as a list, as a list under a key, or keyed by their ids or files."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or is_task(value):
        return [value]
    if all(isinstance(item, dict) for item in value.values()):
        return [{"key": key} | item for key, item in value.items()]
    lists = [item for item in value.values() if isinstance(item, list) and item]
    if tables := [items for items in lists if isinstance(items[0], dict)]:
        return max(tables, key=len)
    if all("." in key for key in value):
        return [{"key": key, "value": item} for key, item in value.items()]
    return [value]


def _flat(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict) and "path" in value:  # Hugging Face's audio feature
            value = value["path"]
        if value is not None:
            yield name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
