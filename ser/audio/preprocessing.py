"""Cutting a clip to its speech and levelling it, so that nothing else decides its label."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ser.audio import speech
from ser.audio.cues import moving_mean, without_rumble
from ser.audio.settings import AudioSettings
from ser.core.cache import Cache, array_digest
from ser.core.code import code_digest

LEVEL = 0.05
POWER_WINDOW = 481  # 30 ms
MARGIN = 1600  # 100 ms
SILENCE = 1e-4  # 40 dB under the peak


@dataclass(frozen=True)
class Preprocessed:
    """The step between a corpus's decoded clip and every extractor."""

    audio: AudioSettings

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        if self.audio.trim:
            return preprocess(signal, self.audio, speech_frames(signal))
        return trim_and_level(signal, self.audio)


def preprocess(signal: np.ndarray, settings: AudioSettings, kept: np.ndarray) -> np.ndarray:
    """For training and prediction alike. `kept` is what `speech.detect` gave."""
    return trim_and_level(speech.cut(signal, kept) if settings.trim else signal, settings)


def speech_frames(signal: np.ndarray) -> np.ndarray:
    """`speech.detect`'s kept frames, computed once for all the stages that read a clip."""
    store = Cache("speech", _detector())
    return store.once(lambda: {"kept": speech.detect(signal).kept}, array_digest(signal))["kept"]


def trim_and_level(signal: np.ndarray, settings: AudioSettings) -> np.ndarray:
    samples = signal.astype(np.float64)
    if settings.trim:
        samples = _trim(samples)
    if settings.normalize:
        samples = (samples - samples.mean()) * LEVEL / np.maximum(samples.std(), 1e-12)
    return samples.astype(np.float32)


@cache
def _detector() -> str:
    return code_digest(speech.__name__)


def _trim(samples: np.ndarray) -> np.ndarray:
    # Thresholds are relative, so gain has no effect. Power is taken at every sample, so that
    # added silence shifts no frame grid.
    power = moving_mean(without_rumble(samples) ** 2, POWER_WINDOW, "constant")
    peak = power.max()
    sound = _span(power >= peak * SILENCE)
    samples, power = samples[sound], power[sound]
    # Steady background goes too: up to 6 dB over the floor, if that is 15 dB under the peak.
    background = np.minimum(4 * np.quantile(power, 0.05), 0.03 * peak)
    return samples[_span(power >= background, MARGIN)]


def _span(mask: np.ndarray, margin: int = 0) -> slice:
    first, last = np.flatnonzero(mask)[[0, -1]]
    return slice(np.maximum(first - margin, 0), last + 1 + margin)
