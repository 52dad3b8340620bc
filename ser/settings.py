"""The types and ranges of the parameters. Their defaults stand in params.yaml alone."""

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

RATE = 16_000
"""Samples a second of all audio, once it is decoded."""

UNSET_PATH = "data/unset"
MOST_UNITS = 16_384
COLUMN_ROLES = ("file", "label", "speaker", "session", "start", "end", "duration", "ignore")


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
    columns: dict[str, str | list[str] | None] = field(default_factory=dict)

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


@dataclass(frozen=True)
class Systems(Settings):
    """Which systems run."""

    baseline: bool
    fusion: bool
    scbamm: bool
    best: bool

    def running(self) -> list[str]:
        return [name for name, runs in vars(self).items() if runs]


@dataclass(frozen=True)
class FeatureSettings(Settings):
    """`options` holds each `features.<group>`, which the group's own class checks."""

    groups: tuple[str, ...] = within(min_length=1)
    options: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelSettings(Settings):
    dropout: float = within(ge=0, lt=1)


@dataclass(frozen=True, kw_only=True)
class Schedule(Settings):
    optimizer: Literal["adamw", "sgd", "rmsprop"]
    epochs: int = within(ge=1)
    batch_size: int = within(ge=1)
    learning_rate: float = within(gt=0, le=10)


@dataclass(frozen=True)
class BranchSettings(Settings):
    enabled: bool
    hidden: dict[str, tuple[int, ...]]
    width: int = within(ge=1, le=MOST_UNITS)

    def __post_init__(self) -> None:
        for group, sizes in self.hidden.items():
            _check_each(f"hidden.{group}", sizes, 1, MOST_UNITS)


@dataclass(frozen=True, kw_only=True)
class PretrainSettings(Schedule):
    kind: Literal["dae", "ae", "shla", "none"]
    corruption: float = within(ge=0, lt=1)
    test_weight: float = within(ge=0)
    decoder_l1: float = within(ge=0)
    encoder_l2: float = within(ge=0)
    unlabelled: str | None = None


@dataclass(frozen=True, kw_only=True)
class FusionSettings(Schedule):
    layers: tuple[int, ...]

    def __post_init__(self) -> None:
        _check_each("layers", self.layers, 1, MOST_UNITS)


@dataclass(frozen=True)
class LinearSvmSettings(Settings):
    c: tuple[float, ...] = within(min_length=1)

    def __post_init__(self) -> None:
        _check_each("c", self.c, 1e-6, 1e6)


@dataclass(frozen=True, kw_only=True)
class SvmSettings(LinearSvmSettings):
    classifier: Literal["svm", "knn", "logistic", "forest"]
    kernels: tuple[Literal["linear", "rbf", "poly"], ...] = within(min_length=1)
    gamma: tuple[float, ...] = within(min_length=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_each("gamma", self.gamma, 1e-6, 1e3)


@dataclass(frozen=True, kw_only=True)
class ScbammProfile(Schedule):
    normalization: Literal["fold", "utterance"]
    decay: bool
    calibrate: bool
    width: int = within(ge=1, le=MOST_UNITS)
    lstm_units: int = within(ge=1, le=MOST_UNITS)
    step_ms: int = within(ge=10, le=1000)
    label_smoothing: float = within(ge=0, lt=1)


@dataclass(frozen=True)
class ScbammSettings(Settings):
    variant: Literal["scbamm", "scbam", "cbam"]
    input: Literal["frames", "whisper", "mfcc_stats"]
    profile: Literal["quick", "paper"]
    quick: ScbammProfile
    paper: ScbammProfile


@dataclass(frozen=True)
class BestSettings(Settings):
    adapt: bool
    groups: tuple[str, ...] = within(min_length=1)
    copies: int = within(ge=0, le=12)


@dataclass(frozen=True)
class ExportSettings(Settings):
    system: Literal["best", "baseline", "fusion", "scbamm"]


@dataclass(frozen=True)
class Params(Settings):
    corpus: CorpusSettings
    audio: AudioSettings
    folds: FoldSettings
    systems: Systems
    features: FeatureSettings
    model: ModelSettings
    branches: BranchSettings
    pretrain: PretrainSettings
    finetune: Schedule
    fusion: FusionSettings
    svm: SvmSettings
    baseline: LinearSvmSettings
    scbamm: ScbammSettings
    best: BestSettings
    export: ExportSettings
    seed: int = within(ge=0, lt=2**32)

    def __post_init__(self) -> None:
        if self.export.system not in self.systems.running():
            raise ValueError(
                f"export.system is {self.export.system}, but systems.{self.export.system} is "
                "false. Export a system that runs"
            )


def _check_each(name: str, values: tuple[float, ...], low: float, high: float) -> None:
    if not all(low <= value <= high for value in values):
        raise ValueError(f"each value in {name} must lie between {low:g} and {high:g}")
