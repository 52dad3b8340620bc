"""Label Studio's exports: its tasks, and the choices and regions that it writes into one cell."""

import ast
import json
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

BOOKKEEPING = {"annotation_id", "annotator", "id", "created_at", "updated_at", "lead_time"}
VALUE_KEYS = ("labels", "choices", "label", "emotion", "taxonomy", "text", "rating")


class Mark(NamedTuple):
    """What was chosen for a region, or for the whole recording if the times are empty."""

    values: tuple[str, ...]
    start: str = ""
    end: str = ""


def is_task(value: Any) -> bool:
    has_data = isinstance(value, dict) and isinstance(value.get("data"), dict)
    return has_data and isinstance(value.get("annotations", value.get("completions")), list)


def annotations_of(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A full export's task in the flat form of the CSV export. Predictions are no labels."""
    for annotation in _objects(task.get("annotations", task.get("completions"))):
        controls = defaultdict(list)
        for result in _objects(annotation.get("result")):
            if "from_name" in result:
                controls[str(result["from_name"])].append(result.get("value"))
        if controls and not annotation.get("was_cancelled"):
            by = annotation.get("completed_by")
            made = {"annotation_id": annotation.get("id", ""), "annotator": _user(by)}
            yield {**made, **task["data"], **controls}


def marks(cell: str) -> list[Mark] | None:
    """What a cell says, be it plain text or JSON. None if it is JSON of some other shape."""
    if not cell.startswith(("[", "{")):
        return [Mark((cell,))]
    try:
        value = _parsed(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        # `[laughter]` is a name, and anything with quotes or a colon is broken JSON.
        return None if set(cell) & set("\"':,") else [Mark((cell,))]
    items = value if isinstance(value, list) else [value]
    if not items or len(_objects(items)) < len(items):
        items = [{"labels": items}]
    found = [_mark(item) for item in items]
    return [mark for mark in found if mark] if all(found) else None


def value_for(region: Mark, cell: str) -> str:
    """A speaker, a rating or the like, which Label Studio may give for each region."""
    if not cell.startswith(("[{", '["', "['", "{")):
        return cell
    places = (("", ""), (region.start, region.end))
    values = {v for m in marks(cell) or [] if (m.start, m.end) in places for v in m.values}
    return values.pop() if len(values) == 1 else ""


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell)  # pandas writes lists as Python does


def _mark(item: dict[str, Any]) -> Mark | None:
    chosen = next((item[key] for key in VALUE_KEYS if key in item), None)
    start, end = (str(item.get(key, "")) for key in ("start", "end"))
    if chosen is None:
        return Mark((), start, end) if start else None
    values = chosen if isinstance(chosen, list) else [chosen]
    if "taxonomy" in item:
        values = [path[-1] if isinstance(path, list) and path else path for path in values]
    if not all(isinstance(value, str | int | float) for value in values):
        return None
    return Mark(tuple(map(str, values)), start, end)


def _user(written: Any) -> Any:
    """An export gives a user's number, or their whole record."""
    return written.get("id") if isinstance(written, dict) else written


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
