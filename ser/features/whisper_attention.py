"""The attention heads' part of `whisper_inner`, which carries over best to other recordings."""

from dataclasses import dataclass

from ser.features import whisper_inner
from ser.features.base import FeatureGroup, Subgroup


@dataclass(frozen=True)
class Group(Subgroup, whisper_inner.Group):
    prefix = "attention"

    def whole(self) -> FeatureGroup:
        return whisper_inner.Group(self.model, self.precision)
