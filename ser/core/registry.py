"""Finding a component by name: one of ser's own modules, or another package's entry point."""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from ser.errors import SerError, suggestion


@dataclass(frozen=True)
class Registry[Component]:
    """The components are the `attribute` of each module in `package` that has one.

    Other packages add theirs as entry points, in a group with the name of `package`.
    """

    kind: str
    package: str
    attribute: str

    def __getitem__(self, name: str) -> Component:
        if name in self.built_in():
            return getattr(importlib.import_module(self.module(name)), self.attribute)
        if name not in (added := _entry_points(self.package)):
            raise SerError(
                f"{name} is no {self.kind}. {suggestion(name, self.names())} "
                "If another package adds it, install that here."
            )
        try:
            found = added[name].load()
            return getattr(found, self.attribute) if isinstance(found, ModuleType) else found
        except (ImportError, AttributeError) as error:
            cause = f"its entry point, {added[name].value}, fails: {error}"
            raise SerError(f"Cannot load the {self.kind} {name}, as {cause}") from error

    def built_in(self) -> list[str]:
        return _defining(self.package, self.attribute)

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in(), *_entry_points(self.package)]))

    def module(self, name: str) -> str:
        if name in self.built_in():
            return f"{self.package}.{name}"
        self[name]  # It fails with a message if there is no such component.
        return _entry_points(self.package)[name].module

    def name_of(self, component: Component, module: str) -> str:
        """`module` defines the component."""
        added = {} if module.startswith(f"{self.package}.") else _entry_points(self.package)
        return next((n for n in added if self[n] is component), module.rpartition(".")[2])


@cache
def _defining(package: str, attribute: str) -> list[str]:
    """The modules that define it, found by reading them: importing the others would load torch."""
    folder = Path(str(importlib.import_module(package).__file__)).parent
    files = {file.stem: file for file in folder.glob("[a-z]*.py")}
    files |= {file.parent.name: file for file in folder.glob("[a-z]*/__init__.py")}
    definition = re.compile(rf"^(class )?{attribute}\b".encode(), re.MULTILINE)
    return sorted(name for name, file in files.items() if definition.search(file.read_bytes()))


@cache
def _entry_points(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=group)}
