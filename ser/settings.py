"""The types and ranges of the parameters. Their defaults stand in params.yaml alone."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

UNSET_PATH = "data/unset"


def within(**limits: float) -> Any:
    """A field with pydantic's limits (`ge`, `gt`, `le`, `lt`, `min_length`)."""
    return field(metadata=limits)


class Settings:
    """Base of the settings dataclasses, which `ser.validation` fills and checks."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }


@dataclass(frozen=True)
class Source(Settings):
    """Where one corpus lies and how its clips are labelled."""

    name: Literal["emodb", "ravdess", "iemocap", "casia", "synthetic", "custom"] = "custom"
    path: str | None = None
    labels: str | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class CorpusSettings(Source):
    more: dict[str, Source] = field(default_factory=dict)
    classes: dict[str, str | None] = field(default_factory=dict)
    skip_bad: bool = False


@dataclass(frozen=True)
class AudioSettings(Settings):
    trim: bool
    normalize: bool


@dataclass(frozen=True)
class FoldSettings(Settings):
    scheme: Literal["speaker", "stratified", "file", "corpus"]
    count: int = within(ge=2, le=1000)
    file: str | None = None
    test: tuple[str, ...] = ()
