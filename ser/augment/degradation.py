"""Degraded copies of training clips: a room, noise and a poor channel, mixed at random."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import signal

from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed, trim_and_level
from ser.core.cache import array_digest

EXTRA_CHANCE = 0.3
"""Each copy gets one degradation for certain, and each of the others with this chance."""


@dataclass(frozen=True)
class Degraded(Preprocessed):
    seed: int
    copy: int

    def __call__(self, clip: np.ndarray) -> np.ndarray:
        order = generator(clip, self.seed).permutation(len(DEGRADATIONS))
        random = generator(clip, self.seed, self.copy + 1)
        samples = super().__call__(clip).astype(np.float64)
        for index, degrade in enumerate(DEGRADATIONS):
            if random.random() < EXTRA_CHANCE or index == order[self.copy % len(order)]:
                samples = degrade(samples, random)
        return trim_and_level(samples, self.audio)


def generator(clip: np.ndarray, *keys: int) -> Generator:
    """Seeded by the audio, so that neither a clip's name nor its place changes its copies."""
    return np.random.default_rng([int(array_digest(clip)[:16], 16), *keys])


def mix(samples: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
    return samples + noise * samples.std() / max(noise.std(), 1e-12) * 10 ** (-snr_db / 20)


def mu_law(samples: np.ndarray, bits: int) -> np.ndarray:
    peak, steps = max(np.abs(samples).max(), 1e-12), 2 ** (bits - 1)
    codes = np.round(np.log1p(255 * np.abs(samples) / peak) / np.log(256) * steps) / steps
    return peak * np.sign(samples) * (256**codes - 1) / 255


def band_pass(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    return signal.sosfilt(signal.butter(4, [low, high], "bandpass", fs=RATE, output="sos"), samples)


def _room(samples: np.ndarray, random: Generator) -> np.ndarray:
    length = int(random.uniform(0.15, 0.8) * RATE)  # It dies away by 60 dB in this time.
    tail = random.standard_normal(length) * 1e-3 ** (np.arange(length) / length)
    tail = signal.lfilter([1], [1, -random.uniform(0, 0.6)], tail)  # Walls absorb treble.
    tail *= 10 ** (-random.uniform(-6, 10) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return signal.fftconvolve(samples, tail)[: len(samples) + length // 4]


def _noise(samples: np.ndarray, random: Generator) -> np.ndarray:
    spectrum = np.fft.rfft(random.standard_normal(len(samples)))
    hertz = np.maximum(np.fft.rfftfreq(len(samples), 1 / RATE), 100)
    slope = max(random.uniform(-0.5, 1.5), 0)  # From white to nearly brown.
    noise = np.fft.irfft(spectrum / hertz ** (slope / 2), len(samples))
    return mix(samples, noise, random.uniform(8, 28))


def _channel(samples: np.ndarray, random: Generator) -> np.ndarray:
    step = 2 if random.random() < 0.7 else 1  # Most poor channels run at 8 kHz.
    low = random.uniform(50, 400)
    high = random.uniform(3000, 4000) if step == 2 else random.uniform(4000, 7500)
    narrowed = signal.resample_poly(band_pass(samples, low, high), 1, step)
    return signal.resample_poly(mu_law(narrowed, int(random.integers(6, 10))), step, 1)


DEGRADATIONS = (_room, _noise, _channel)
