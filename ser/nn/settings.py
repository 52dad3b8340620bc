"""The parameters that all networks share."""

from dataclasses import dataclass
from typing import Literal

from ser.core.settings import Settings, setting

MOST_UNITS = 16_384


@dataclass(frozen=True)
class ModelSettings(Settings):
    dropout: float = setting(ge=0, lt=1)


@dataclass(frozen=True, kw_only=True)
class Schedule(Settings):
    optimizer: Literal["adamw", "sgd", "rmsprop", "muon"] = "adamw"
    epochs: int = setting(ge=1)
    batch_size: int = setting(ge=1)
    learning_rate: float = setting(gt=0, le=10)


DEFAULTS = {"model": ModelSettings(dropout=0.1)}
