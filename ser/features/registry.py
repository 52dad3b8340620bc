"""From a group's name and parameters to the group."""

import importlib
import pkgutil
from collections.abc import Iterable
from typing import Any

from ser import features
from ser.errors import SerError, suggestion
from ser.features.base import FeatureGroup
from ser.settings import FeatureSettings
from ser.validation import parse


def listed_group(name: str, settings: FeatureSettings) -> FeatureGroup:
    """A group that `features.groups` or `best.groups` names, with its parameters."""
    kind = _group_class(name)
    if kind.frame_ms:
        raise SerError(f"The group {name} gives frames, which only scbamm.input takes.")
    return make_group(name, settings.options.get(kind.section or name, {}))


def make_group(name: str, options: dict[str, Any]) -> FeatureGroup:
    kind = _group_class(name)
    return parse(kind, options, ("features", kind.section or name))


def check_groups(settings: FeatureSettings, also_used: Iterable[str]) -> None:
    """Check every group's parameters, and that the groups in use have their weights."""
    for name, options in settings.options.items():
        make_group(name, options)
    for name in [*settings.groups, *also_used]:
        listed_group(name, settings).record()
    for name in settings.groups:
        if _group_class(name).section:
            raise SerError(f"features.groups cannot hold {name}, which is for best.groups.")
        if name not in settings.options:
            raise SerError(f"features.{name} is missing. Add `{name}: {{}}` under `features`.")


def name_of(group: FeatureGroup) -> str:
    return type(group).__module__.rpartition(".")[2]


def _group_class(name: str) -> type[FeatureGroup]:
    modules = [module.name for module in pkgutil.iter_modules(features.__path__)]
    kind = _defined_in(name) if name in modules else None
    if kind is None:
        choices = [name for name in modules if (other := _defined_in(name)) and not other.frame_ms]
        raise SerError(f"features: {name} is no feature group. {suggestion(name, choices)}")
    return kind


def _defined_in(module: str) -> type[FeatureGroup] | None:
    return getattr(importlib.import_module(f"{features.__name__}.{module}"), "Group", None)
