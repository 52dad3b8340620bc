"""Trimming and levelling, so that neither silence nor gain decides a label."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ser.settings import AudioSettings

LEVEL = 0.05
POWER_WINDOW = 481  # 30 ms
RUMBLE_WINDOW = 161  # 10 ms
MARGIN = 1600  # 100 ms
SILENCE = 1e-4  # 40 dB under the peak


@dataclass(frozen=True)
class Conditioned:
    """The step between decoding and every extractor, in training and prediction alike."""

    audio: AudioSettings

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        return condition(signal, self.audio)


def condition(signal: np.ndarray, settings: AudioSettings) -> np.ndarray:
    samples = signal.astype(np.float64)
    if settings.trim:
        samples = _trim(samples)
    if settings.normalize:
        samples = (samples - samples.mean()) * LEVEL / max(samples.std(), 1e-12)
    return samples.astype(np.float32)


def _trim(samples: np.ndarray) -> np.ndarray:
    # Thresholds are relative, so gain has no effect. Power is taken at every sample, so that
    # added silence shifts no frame grid.
    rumble = _smooth(samples, RUMBLE_WINDOW, "edge")  # Zeros would make a click of a DC offset.
    power = _smooth((samples - rumble) ** 2, POWER_WINDOW, "constant")
    peak = power.max()
    sound = _span(power >= peak * SILENCE)
    samples, power = samples[sound], power[sound]
    # Steady background goes too: up to 6 dB over the floor, if that is 15 dB under the peak.
    background = min(4 * np.quantile(power, 0.05), 0.03 * peak)
    return samples[_span(power >= background, MARGIN)]


def _smooth(values: np.ndarray, width: int, beyond: Literal["edge", "constant"]) -> np.ndarray:
    total = np.cumsum(np.pad(values, (width // 2 + 1, width // 2), beyond))
    return (total[width:] - total[:-width]) / width


def _span(mask: np.ndarray, margin: int = 0) -> slice:
    first, last = np.flatnonzero(mask)[[0, -1]]
    return slice(max(first - margin, 0), last + 1 + margin)
