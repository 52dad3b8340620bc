"""A run's parameters. A stage checks only those that it asks for, so it runs no other's code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ser.core.layout import UNSET_PATH
from ser.errors import SerError


class Params:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def get[Parsed](self, name: str, kind: type[Parsed]) -> Parsed:
        """A section or one value, such as `best` or `best.adapt`, checked against its type."""
        value = self.raw(name)
        if type(value) is kind:  # Importing pydantic would be most of a switched-off stage's time.
            return value
        from ser.core.validation import parse

        return parse(kind, value, tuple(name.split(".")))

    def raw(self, name: str) -> Any:
        """None if it is missing."""
        value: Any = self.values
        for step in name.split("."):
            if not isinstance(value, Mapping):
                raise SerError(f"params.yaml has no {name}. `ser update` adds what is missing.")
            value = value.get(step)
        return value

    def choice(self, name: str) -> str:
        return self.get(name, str).strip().lower()

    def path(self, name: str) -> Path | None:
        value = self.raw(name)
        return None if value in (None, "", UNSET_PATH) else Path(str(value))

    @property
    def seed(self) -> int:
        return self.get("seed", int)

    def runs(self, system: str) -> bool:
        return self.get(f"systems.{system}", bool)

    def running(self) -> list[str]:
        return [name for name, runs in self.get("systems", dict[str, bool]).items() if runs]
