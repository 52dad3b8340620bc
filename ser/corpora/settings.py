"""The parameters under `corpus`."""

import re
from dataclasses import dataclass, field

from ser.core.settings import Name, Settings
from ser.metadata import COLUMN_ROLES, NO_LABEL
from ser.metadata.text import plain_name

# The columns that stand beside a rating's in the tables of predictions.
BESIDE_RATINGS = re.compile(
    "id|fold|split|predicted|path|marks|audio_hash|unfamiliar|(p|predicted)_.*"
)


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
    speakers: str | None = None

    def __post_init__(self) -> None:
        # `Stress level` is stress_level wherever it is written, as it will head columns.
        object.__setattr__(self, "ratings", _names(self.ratings))
        object.__setattr__(self, "attributes", _names(self.attributes))
        object.__setattr__(self, "columns", {plain_name(k): v for k, v in self.columns.items()})
        self._check_names()
        for role, header in self.columns.items():
            if role not in (*COLUMN_ROLES, *self.ratings, *self.attributes):
                raise ValueError(
                    f"columns.{role} is no role. Use {', '.join(COLUMN_ROLES)}, or a name that "
                    "corpus.ratings or corpus.attributes holds"
                )
            if isinstance(header, list) and role not in ("ignore", "label", *self.ratings):
                raise ValueError(f"columns.{role} must be one header, not a list")
        if self.ratings_only and not self.ratings:
            raise ValueError(f"columns.label is {NO_LABEL}, so name ratings in corpus.ratings")

    @property
    def ratings_only(self) -> bool:
        return str(self.columns.get("label") or "").strip().lower() == NO_LABEL

    def _check_names(self) -> None:
        taken = {*COLUMN_ROLES, *(f"{r}_{end}" for r in self.ratings for end in ("low", "high"))}
        clashes = [name for name in self.ratings if name in taken or BESIDE_RATINGS.fullmatch(name)]
        taken = {*COLUMN_ROLES, *self.ratings} - {"session", "channel"}
        if clashes := clashes + [name for name in self.attributes if name in taken]:
            raise ValueError(
                f"{clashes[0]} cannot name a rating or an attribute, as another column has that "
                f"name. Call it my_{clashes[0]}, and set columns.my_{clashes[0]} to its header"
            )


def _names(written: tuple[str, ...]) -> tuple[str, ...]:
    """`arousal,valence` is a list too, with its brackets forgotten."""
    names = (plain_name(name) for text in written for name in text.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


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
