"""The parameters under `scbamm`."""

from dataclasses import dataclass, replace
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
    copies: int = setting(ge=0, le=6)
    crop_ms: int = setting(ge=0)
    offset: float = setting(ge=0, le=10)
    masking: float = setting(ge=0, lt=1)


@dataclass(frozen=True)
class ScbammSettings(Settings):
    variant: Literal["scbamm", "scbam", "cbam"]
    input: Literal["frames", "whisper", "encoder", "mfcc_stats"]
    profile: Literal["quick", "thorough", "paper"]
    quick: ScbammProfile
    thorough: ScbammProfile
    paper: ScbammProfile


QUICK = ScbammProfile(
    width=64, lstm_units=32, step_ms=80, normalization="fold", optimizer="muon", epochs=20,
    batch_size=32, learning_rate=0.008, decay=True, label_smoothing=0.1, calibrate=True,
    copies=0, crop_ms=1600, offset=0.3, masking=0.1,
)  # fmt: skip
THOROUGH = replace(QUICK, width=80, lstm_units=40, step_ms=50, epochs=80, copies=2, offset=0.2)
PAPER = ScbammProfile(
    width=512, lstm_units=128, step_ms=10, normalization="utterance", optimizer="rmsprop",
    epochs=100, batch_size=32, learning_rate=0.001, decay=False, label_smoothing=0.0,
    calibrate=False, copies=0, crop_ms=0, offset=0.0, masking=0.0,
)  # fmt: skip
DEFAULTS = {"scbamm": ScbammSettings("scbamm", "frames", "quick", QUICK, THOROUGH, PAPER)}
