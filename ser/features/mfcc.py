"""IS10's statistics of 15 MFCC and their deltas: 630 values."""

from dataclasses import dataclass

from ser.features import is10
from ser.features.base import FeatureGroup, Subgroup


@dataclass(frozen=True)
class Group(Subgroup, is10.Group):
    prefix = "mfcc_sma"

    def whole(self) -> FeatureGroup:
        return is10.Group()
