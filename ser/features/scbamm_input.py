"""The frame-level group behind each value of `scbamm.input`."""

from typing import Any

from ser.features import frames, mfcc_stats, whisper_frames
from ser.features.base import FeatureGroup
from ser.validation import parse


def scbamm_input(name: str, whisper: dict[str, Any]) -> FeatureGroup:
    if name == "whisper":
        return parse(whisper_frames.Group, whisper, ("features", "whisper"))
    return frames.Group() if name == "frames" else mfcc_stats.Group()
