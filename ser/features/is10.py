"""The INTERSPEECH 2010 paralinguistic set: 1,582 values."""

from dataclasses import dataclass

from ser.features.base import FeatureGroup
from ser.features.smile import Is10


@dataclass(frozen=True)
class Group(Is10):
    def whole(self) -> FeatureGroup:
        return Is10()
