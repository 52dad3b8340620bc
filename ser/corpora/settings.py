"""The parameters under `corpus`."""

import re
from dataclasses import dataclass, field

from ser.core.settings import Name, Settings
from ser.metadata import COLUMN_ROLES


@dataclass(frozen=True)
class Source(Settings):
    """Where one corpus lies and how its clips are labelled."""

    name: Name = "custom"
    path: str | None = None
    labels: str | None = None
    pattern: str | None = None
    columns: dict[str, str | list[str] | None] = field(default_factory=dict)
    ratings: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    tier: str | None = None

    def __post_init__(self) -> None:
        for role, header in self.columns.items():
            if role not in COLUMN_ROLES:
                raise ValueError(f"columns.{role} is no role. Use {', '.join(COLUMN_ROLES)}")
            if isinstance(header, list) and role != "ignore":
                raise ValueError(f"columns.{role} must be one header, not a list")


@dataclass(frozen=True)
class CorpusSettings(Source):
    more: dict[str, Source] = field(default_factory=dict)
    classes: dict[str, str | None] = field(default_factory=dict)
    skip_bad: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in self.more:
            if not re.fullmatch(r"[\w-]+", key):
                raise ValueError(f"rename more.{key}, using only letters, digits, - and _")
            if key == self.name:
                raise ValueError(f"rename more.{key}, as a key must differ from corpus.name")


DEFAULTS = {"corpus": CorpusSettings(name="emodb", pattern="", tier="")}
