"""From a group's name and parameters to the group."""

from collections.abc import Hashable
from typing import Any

from ser.core.params import Params
from ser.core.registry import Registry
from ser.core.validation import parse
from ser.errors import SerError
from ser.features.base import FeatureGroup

GROUPS = Registry[type[FeatureGroup]]("feature group", "ser.features", "Group")


def make_group(name: str, options: dict[str, Any] | None) -> FeatureGroup:
    group = parse(GROUPS[name], options, ("features", GROUPS[name].section or name))
    if not all(isinstance(value, Hashable) for value in vars(group).values()):
        raise SerError(f"The group {name} has a list or a mapping for a field. Make it a tuple.")
    return group


def group_named(name: str, params: Params) -> FeatureGroup:
    return make_group(name, params.raw(f"features.{GROUPS[name].section or name}"))


def listed_groups(parameter: str, params: Params) -> list[FeatureGroup]:
    """The groups that a list such as `features.groups` names. Each gives one vector a clip."""
    groups = [group_named(name, params) for name in params.get(parameter, tuple[str, ...])]
    if framed := [name_of(group) for group in groups if group.frame_ms]:
        raise SerError(f"{parameter}: {framed[0]} gives frames, which only scbamm.input takes.")
    return groups


def name_of(group: FeatureGroup) -> str:
    return GROUPS.name_of(type(group), type(group).__module__)
