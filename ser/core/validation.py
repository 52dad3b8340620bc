"""From parsed YAML or JSON to checked settings, with each fault named."""

import dataclasses
import re
import typing
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from ser.core.layout import UNSET_PATH
from ser.core.settings import Name
from ser.errors import SerError, listed, suggestion


def parse[Parsed](
    kind: type[Parsed], raw: Any, where: tuple[str, ...] = (), origin: str = "in params.yaml"
) -> Parsed:
    try:
        return TypeAdapter(kind).validate_python(_tidy(kind, raw))
    except ValidationError as error:
        faults = [_describe(kind, where, fault) for fault in error.errors()]
        raise refusal(faults, origin) from None


def refusal(faults: list[str], origin: str = "in params.yaml") -> SerError:
    return SerError(f"Fix these parameters {origin}:{listed(faults)}")


def _tidy(kind: Any, raw: Any) -> Any:
    """Read unambiguous slips as they were meant: letter case, a lone item for a list."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if raw is None and (origin is dict or dataclasses.is_dataclass(kind)):
        return {}
    if isinstance(raw, dict):
        kinds = _field_types(kind)
        other = arguments[1] if origin is dict else Any
        return {name: _tidy(kinds.get(name, other), value) for name, value in raw.items()}
    if origin is tuple and raw is not None:
        return [_tidy(arguments[0], item) for item in (raw if isinstance(raw, list) else [raw])]
    if (origin is Literal or kind == Name) and isinstance(raw, str):
        return raw.strip().lower()
    if kind in (int, float) and isinstance(raw, bool):
        return str(raw)  # pydantic would take `true` for 1.
    return None if raw in (UNSET_PATH, "") and type(None) in arguments else raw


def _field_types(kind: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(kind):
        return {}
    return {field.name: field.type for field in dataclasses.fields(kind)}


def _describe(kind: Any, where: tuple[str, ...], fault: Any) -> str:
    path = [*where, *map(str, fault["loc"])]
    name = ".".join(path)
    if fault["type"] == "unexpected_keyword_argument":
        for step in fault["loc"][:-1]:
            is_mapping = typing.get_origin(kind) is dict
            kind = typing.get_args(kind)[1] if is_mapping else _field_types(kind)[step]
        known = _field_types(kind)
        return f"{name} is no parameter. {suggestion(path[-1], known) if known else 'Remove it.'}"
    if fault["type"] == "missing":
        return f"{name} is missing."
    if fault["type"] == "value_error":
        return f"{name + ': ' if name else ''}{fault['ctx']['error']}."
    if fault["type"] == "dataclass_type":
        return f"{name or 'The file'} must hold `name: value` lines."
    value = "empty" if fault["input"] is None else repr(fault["input"])
    wanted = re.sub("^(Input|Tuple)", "It", fault["msg"]).replace(" after validation", "")
    return f"{name} is {value}. {wanted.replace('valid tuple', 'list')}."
