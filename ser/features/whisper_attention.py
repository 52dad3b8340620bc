"""The attention heads' part of `whisper_inner`, which carries over best to other recordings."""

from dataclasses import dataclass

from ser.features import whisper_inner
from ser.features.base import Extractor, FeatureGroup


@dataclass(frozen=True)
class Group(whisper_inner.Group):
    def whole(self) -> FeatureGroup:
        return whisper_inner.Group(self.model, self.precision)

    def columns(self) -> list[str]:
        return [name for name in self.whole().columns() if name.startswith("attention")]

    def load(self) -> Extractor:
        extract, kept = self.whole().load(), self.kept()
        return lambda samples: extract(samples)[kept]
