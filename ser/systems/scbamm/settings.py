"""The parameters under `scbamm`."""

from dataclasses import dataclass
from typing import Literal

from ser.core.settings import Settings, setting
from ser.nn.settings import MOST_UNITS, Schedule


@dataclass(frozen=True, kw_only=True)
class ScbammProfile(Schedule):
    width: int = setting(ge=1, le=MOST_UNITS)
    lstm_units: int = setting(ge=1, le=MOST_UNITS)
    step_ms: int = setting(ge=10, le=1000)
    normalization: Literal["fold", "utterance"]
    decay: bool
    label_smoothing: float = setting(ge=0, lt=1)
    calibrate: bool


@dataclass(frozen=True)
class ScbammSettings(Settings):
    variant: Literal["scbamm", "scbam", "cbam"]
    input: Literal["frames", "whisper", "encoder", "mfcc_stats"]
    profile: Literal["quick", "paper"]
    quick: ScbammProfile
    paper: ScbammProfile


QUICK = ScbammProfile(
    width=128, lstm_units=48, step_ms=40, normalization="fold", optimizer="rmsprop", epochs=20,
    batch_size=32, learning_rate=0.002, decay=True, label_smoothing=0.1, calibrate=True,
)  # fmt: skip
PAPER = ScbammProfile(
    width=512, lstm_units=128, step_ms=10, normalization="utterance", optimizer="rmsprop",
    epochs=100, batch_size=32, learning_rate=0.001, decay=False, label_smoothing=0.0,
    calibrate=False,
)  # fmt: skip
DEFAULTS = {"scbamm": ScbammSettings("scbamm", "frames", "quick", QUICK, PAPER)}
