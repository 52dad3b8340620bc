"""Mel spectrograms for looking at. Importing librosa would take longer than the whole report."""

from functools import cache

import numpy as np

from ser.audio import RATE
from ser.report.canvas import Axis

WINDOW = 512
BANDS = 56
FLOOR = 1e-8


def spectrogram(signal: np.ndarray, columns: int) -> np.ndarray:
    """Decibels as (bands, columns), from windows spread evenly over a clip of any length."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(signal, WINDOW // 2), WINDOW)
    centres = ((np.arange(columns) + 0.5) * len(signal) / columns).astype(int)
    power = np.abs(np.fft.rfft(windows[centres] * np.hanning(WINDOW).astype(np.float32))) ** 2
    return 10 * np.log10(_filters() @ power.T + FLOOR)


def frequency_axis() -> Axis:
    edges = _edges()
    half_band = edges[1] / 2
    ticks = {
        float(_mel(hertz)): f"{hertz / 1000:g}" for hertz in (250, 500, 1000, 2000, 4000, 7000)
    }
    return Axis("kHz", half_band, edges[-1] - half_band, ticks)


@cache
def _filters() -> np.ndarray:
    edges, bins = _edges(), _mel(np.fft.rfftfreq(WINDOW, 1 / RATE))
    triangles = np.maximum(0, 1 - np.abs(bins - edges[1:-1, None]) / edges[1])
    return (triangles / triangles.sum(axis=1, keepdims=True)).astype(np.float32)


def _edges() -> np.ndarray:
    return np.linspace(0, _mel(RATE / 2), BANDS + 2)


def _mel(hertz: float | np.ndarray) -> np.ndarray:
    return 2595 * np.log10(1 + np.asarray(hertz) / 700)
