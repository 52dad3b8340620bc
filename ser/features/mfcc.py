"""IS10's statistics of 15 MFCC and their deltas: 630 values."""

from dataclasses import dataclass

from ser.features import is10
from ser.features.base import Extractor, FeatureGroup


@dataclass(frozen=True)
class Group(is10.Group):
    def whole(self) -> FeatureGroup:
        return is10.Group()

    def columns(self) -> list[str]:
        return [name for name in self.whole().columns() if name.startswith("mfcc_sma")]

    def load(self) -> Extractor:
        extract, kept = self.whole().load(), self.kept()
        return lambda samples: extract(samples)[kept]
