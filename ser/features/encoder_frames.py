"""The output of a speech encoder's middle layer, every 80 ms: an input for SCBAMM."""

from dataclasses import dataclass
from functools import partial

from ser.features import encoder
from ser.features.base import Extractor


@dataclass(frozen=True)
class Group(encoder.Group):
    section = "encoder"
    frame_ms = 80

    def columns(self) -> list[str]:
        return super().columns()[-self.pretrained().config["hidden_size"] :]

    def depth(self) -> int:
        return max(1, super().depth() // 2)

    def load(self) -> Extractor:
        return partial(self.network().frames, frame_ms=self.frame_ms)
