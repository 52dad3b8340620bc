"""SCBAMM's 36 values for each 25 ms frame, every 10 ms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.audio import RATE
from ser.core.cache import Arrays, Cache
from ser.core.files import file_digest
from ser.features.base import Extractor, FeatureGroup
from ser.features.mel import mel_filters

WINDOW, HOP, FFT = 400, 160, 512
FREQUENCIES = np.fft.rfftfreq(FFT, 1 / RATE).astype(np.float32)
HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
MELS, CEPSTRA, ENTROPY_PARTS, ROLL_OFF = 40, 13, 10, 0.9
POWER_FLOOR = 1e-10
TINY = 1e-20
BLOCK, PRODUCT_ROWS = 256, 24
NOTES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")

# Pitch compares a frame with the signal up to one longest period later.
SHORTEST_PERIOD, LONGEST_PERIOD = RATE // 640, RATE // 60
PITCH_FFT = 720
SPAN = WINDOW + LONGEST_PERIOD + 1
VOICED_RATIO, OCTAVE_MARGIN = 0.6, 0.9


@dataclass(frozen=True)
class Group(FeatureGroup):
    frame_ms = 10

    def columns(self) -> list[str]:
        return [
            *("zero_crossing_rate", "log_energy", "energy_entropy"),
            *(f"spectral_{name}" for name in ("centroid", "spread", "entropy", "flux", "roll_off")),
            *(f"mfcc_{index}" for index in range(CEPSTRA)),
            *(f"chroma_{note}" for note in NOTES),
            *("chroma_deviation", "harmonic_ratio", "pitch"),
        ]

    def record(self) -> dict[str, Any]:
        return {name: version(name) for name in ("librosa", "numpy", "scipy")}

    def load(self) -> Extractor:
        _filter_banks()
        return lambda samples: by_block(_frame_values, samples)


def by_block(describe: Callable[[np.ndarray], np.ndarray], samples: np.ndarray) -> np.ndarray:
    """Describe every frame, a block at a time, so that the work stays in the processor's cache.

    `describe` gets rows of `SPAN` samples, and a first row that is there only as the past.
    """
    count = 1 + max(0, len(samples) - WINDOW) // HOP
    spans = sliding_window_view(np.pad(samples, (0, SPAN)), SPAN)[::HOP]
    rows = np.r_[0, :count]
    blocks = [describe(spans[rows[i : i + BLOCK + 1]])[1:] for i in range(0, count, BLOCK)]
    return np.concatenate(blocks, dtype=np.float32)


def magnitudes(spans: np.ndarray) -> np.ndarray:
    from scipy.fft import rfft

    return np.abs(rfft(spans[:, :WINDOW] * HANN, FFT))


def mfcc(power: np.ndarray, count: int) -> np.ndarray:
    from scipy.fft import dct

    return dct(_decibels(_filtered(power, "mel")), norm="ortho")[:, :count]


def _frame_values(spans: np.ndarray) -> np.ndarray:
    magnitude = magnitudes(spans)
    power = magnitude**2
    return np.column_stack(
        [
            *_waveform_shape(spans[:, :WINDOW]),
            *_spectral_shape(magnitude, power),
            mfcc(power, CEPSTRA),
            *_chroma(power),
            *_harmonic_ratio_and_pitch(spans),
        ]
    )


def _waveform_shape(frames: np.ndarray) -> list[np.ndarray]:
    negative = frames < 0
    crossings = (negative[:, 1:] != negative[:, :-1]).sum(axis=1, dtype=np.int16)
    parts = frames.reshape(len(frames), ENTROPY_PARTS, -1)
    energies = np.einsum("fps,fps->fp", parts, parts)
    return [crossings / WINDOW, _decibels(energies.sum(axis=1) / WINDOW), _entropy(energies)]


def _spectral_shape(magnitude: np.ndarray, power: np.ndarray) -> list[np.ndarray]:
    shares = _shares(magnitude)
    centroid = shares @ FREQUENCIES
    spread = np.sqrt(np.maximum(shares @ FREQUENCIES**2 - centroid**2, 0))
    band_starts = np.arange(ENTROPY_PARTS) * len(FREQUENCIES) // ENTROPY_PARTS
    entropy = _entropy(np.add.reduceat(power, band_starts, axis=1))
    change = np.diff(shares, axis=0, prepend=shares[:1])
    below = power.cumsum(axis=1)
    roll_off = FREQUENCIES[(below >= ROLL_OFF * below[:, -1:]).argmax(axis=1)]
    return [centroid, spread, entropy, np.sqrt(np.vecdot(change, change)), roll_off]


def _chroma(power: np.ndarray) -> list[np.ndarray]:
    chroma = _shares(_filtered(power, "chroma"))
    return [chroma, chroma.std(axis=1)]


def _harmonic_ratio_and_pitch(spans: np.ndarray) -> list[np.ndarray]:
    similarity = _self_similarity(spans)
    before, here, after = (
        similarity[:, SHORTEST_PERIOD + shift : LONGEST_PERIOD + 1 + shift] for shift in (-1, 0, 1)
    )
    # Rumble resembles itself at every short lag, whereas a voice turns negative within a period.
    turned = np.logical_or.accumulate(similarity < 0, axis=1)[:, SHORTEST_PERIOD:-1]
    peaks = here * (turned & (here > before) & (here >= after))
    ratio = peaks.max(axis=1).clip(0, 1)
    # Every multiple of the period peaks too, so the first peak near the highest is the period.
    first = (peaks >= OCTAVE_MARGIN * ratio[:, None]).argmax(axis=1)
    left, top, right = (values[np.arange(len(spans)), first] for values in (before, here, after))
    vertex = (right - left) / np.maximum(2 * (2 * top - left - right), TINY)
    period = SHORTEST_PERIOD + first + vertex.clip(-0.5, 0.5)
    return [ratio, np.where(ratio >= VOICED_RATIO, RATE / period, 0)]


def _self_similarity(spans: np.ndarray) -> np.ndarray:
    """For each lag, 1 where the frame repeats exactly and 0 where it is unrelated (McLeod)."""
    from scipy.fft import irfft, rfft

    lags = SPAN - WINDOW + 1
    spans = spans - spans[:, :WINDOW].mean(axis=1, keepdims=True)
    cross = rfft(spans, PITCH_FFT) * rfft(spans[:, :WINDOW], PITCH_FFT).conj()
    products = irfft(cross, PITCH_FFT)[:, :lags]
    gained = np.zeros_like(products)
    np.cumsum(spans[:, WINDOW:] ** 2 - spans[:, : lags - 1] ** 2, axis=1, out=gained[:, 1:])
    return products / (products[:, :1] + gained / 2 + WINDOW * POWER_FLOOR)


def _filtered(power: np.ndarray, bank: str) -> np.ndarray:
    """In products so small that OpenBLAS starts no threads, which would slow the other workers."""
    filters, starts = _filter_banks()[bank], range(0, len(power), PRODUCT_ROWS)
    return np.concatenate([power[start : start + PRODUCT_ROWS] @ filters for start in starts])


@cache
def _filter_banks() -> Arrays:
    """librosa's chroma filters are kept on disk, as its import takes longer than a whole corpus."""

    def make() -> Arrays:
        from librosa.filters import chroma

        return {"chroma": chroma(sr=RATE, n_fft=FFT, octwidth=None).T.copy()}

    store = Cache("filter_banks", [version("librosa"), file_digest(Path(__file__))])
    return store.once(make) | {"mel": mel_filters(FFT, MELS).copy()}


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, POWER_FLOOR))


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum(axis=1, keepdims=True) + TINY)


def _entropy(energies: np.ndarray) -> np.ndarray:
    shares = _shares(energies)
    return -np.vecdot(shares, np.log2(shares + TINY))
