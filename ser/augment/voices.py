"""Copies of training clips in other voices: played faster or slower, as by a smaller speaker."""

from dataclasses import dataclass

import numpy as np
import soxr

from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed

SPEEDS = (0.9, 1.11, 0.95, 1.05, 0.85, 1.18)
"""Each moves pitch, formants and tempo together. Fewer copies take the first ones."""


@dataclass(frozen=True)
class Revoiced(Preprocessed):
    speed: float

    def __call__(self, clip: np.ndarray) -> np.ndarray:
        return soxr.resample(super().__call__(clip), RATE * self.speed, RATE)
