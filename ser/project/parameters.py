"""params.yaml as a whole: the sections that the components declare, and their defaults."""

from dataclasses import fields, is_dataclass, make_dataclass
from decimal import Decimal
from functools import cache
from typing import Any, Literal, get_args, get_origin

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from ser.audio import settings as audio
from ser.bundle import settings as bundle
from ser.core.layout import UNSET_PATH
from ser.core.params import Params
from ser.core.settings import Settings, setting
from ser.core.validation import parse
from ser.corpora import settings as corpora
from ser.corpora.registry import CORPORA
from ser.errors import SerError, suggestion
from ser.extraction.plan import groups_by_stage
from ser.features import settings as features
from ser.features.registry import GROUPS, make_group, name_of
from ser.nn import settings as nn
from ser.project.documents import round_trip
from ser.splits import settings as splits
from ser.systems import SYSTEMS

HEADING = f"ser's docs/parameters.md explains each value. `{UNSET_PATH}` stands for no path."


def default_params() -> CommentedMap:
    """What a new project starts from, whatever an experiment has left in a checkout."""
    document = _as_yaml(_defaults())
    for name in GROUPS.built_in():
        if not (GROUPS[name].section or GROUPS[name].frame_ms):
            document["features"][name] = _as_yaml(GROUPS[name]())
    document.yaml_set_start_comment(HEADING)
    for section in list(document)[1:]:
        document.yaml_set_comment_before_after_key(section, before="\n")
    return document


def check_params(params: Params) -> Any:
    """Name every parameter that is misspelt, missing or out of range. Returns the sections."""
    values, options = params.values, {}
    if isinstance(values, dict) and isinstance(given := values.get("features"), dict):
        options = {name: value for name, value in given.items() if name != "groups"}
        values = values | {"features": {k: v for k, v in given.items() if k == "groups"}}
    parsed = parse(type(_defaults()), values)
    for source in (parsed.corpus, *parsed.corpus.more.values()):
        CORPORA[source.name]
    for name, own in options.items():
        if (section := make_group(str(name), own).section) and own:
            raise SerError(f"features.{name} is never read. Its parameters are features.{section}.")
    for group in groups_by_stage(params)["extract"]:
        name = name_of(group)
        if group.section:
            raise SerError(f"features.groups cannot hold {name}, which is for best.groups.")
        if name not in options:
            raise SerError(f"features.{name} is missing. Add `{name}: {{}}` under `features`.")
    for name in SYSTEMS.built_in():
        SYSTEMS[name].check(params)
    _check_export(parsed.export.system, vars(parsed.systems))
    return parsed


def foreach_items(params: Params) -> list[str]:
    """What `${item}` and `${key}` stand for in dvc.yaml."""
    more = params.get("corpus.more", dict[str, corpora.Source])
    return [*params.get("features.groups", tuple[str, ...]), *more]


def _check_export(system: str, runs: dict[str, bool]) -> None:
    if system not in runs:
        raise SerError(f"export.system is {system}, which is no system. {suggestion(system, runs)}")
    if not runs[system]:
        raise SerError(
            f"export.system is {system}, but systems.{system} is false. Export a system that runs."
        )


@cache
def _defaults() -> Any:
    """One dataclass, with a field for each section."""
    names = sorted(SYSTEMS.built_in(), key=lambda name: SYSTEMS[name].place)
    systems = make_dataclass("Systems", [(name, bool) for name in names], bases=(Settings,))
    sections: dict[str, Any] = {**corpora.DEFAULTS, **audio.DEFAULTS, **splits.DEFAULTS}
    sections |= {"systems": systems(*(True for _ in names)), **features.DEFAULTS, **nn.DEFAULTS}
    for name in names:
        sections |= SYSTEMS[name].defaults
    sections |= bundle.DEFAULTS
    kinds: list[Any] = [("seed", int, setting(ge=0, lt=2**32))]
    kinds += [(name, type(section)) for name, section in sections.items()]
    return make_dataclass("Parameters", kinds, bases=(Settings,))(seed=0, **sections)


def _as_yaml(value: Any) -> Any:
    """With a comment beside each value that has a description, or a few choices."""
    if is_dataclass(value):
        section = _as_yaml(vars(value))
        for field in fields(value):
            choices = get_args(field.type) if get_origin(field.type) is Literal else ()
            if comment := field.metadata.get("description", ", ".join(choices)):
                section.yaml_add_eol_comment(comment, field.name, column=0)
        return section
    if isinstance(value, dict):
        return CommentedMap({name: _as_yaml(item) for name, item in value.items()})
    if isinstance(value, tuple):
        items = CommentedSeq(value)
        items.fa.set_flow_style()
        return items
    if isinstance(value, float):  # Some YAML readers take 1e-06 for text.
        return round_trip().load(f"{Decimal(repr(value)):f}")
    return UNSET_PATH if value is None else value
