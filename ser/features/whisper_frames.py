"""The output of the middle block of Whisper's encoder, every 80 ms: an input for SCBAMM."""

from dataclasses import dataclass

import numpy as np

from ser.features import whisper
from ser.features.base import Batched, Extractor

POOLED = 4


@dataclass(frozen=True)
class Group(whisper.Group):
    section = "whisper"
    frame_ms = 20 * POOLED

    def columns(self) -> list[str]:
        return super().columns()[-self.pretrained().config["d_model"] :]

    def depth(self) -> int:
        return max(1, super().depth() // 2)

    def load(self) -> Extractor:
        encoder = self.encoder()
        return Batched(lambda clips: [_pooled(states) for states in encoder.states(clips)])


def _pooled(states: np.ndarray) -> np.ndarray:
    whole = (len(states) - 1) // POOLED * POOLED
    runs = states[:whole].reshape(-1, POOLED, states.shape[1])
    return np.vstack([runs.mean(axis=1), states[whole:].mean(axis=0)])
