"""Mel spectrograms for looking at."""

import numpy as np

from ser.features.mel import mel_edges, mel_filters
from ser.report.canvas import Axis

WINDOW, BANDS = 512, 56
FILTERS = mel_filters(WINDOW, BANDS)
FILTERS /= FILTERS.sum(axis=0)
FLOOR = 1e-8


def spectrogram(signal: np.ndarray, columns: int) -> np.ndarray:
    """Decibels as (bands, columns), from windows spread evenly over a clip of any length."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(signal, WINDOW // 2), WINDOW)
    centres = ((np.arange(columns) + 0.5) * len(signal) / columns).astype(int)
    power = np.abs(np.fft.rfft(windows[centres] * np.hanning(WINDOW).astype(np.float32))) ** 2
    return 10 * np.log10(FILTERS.T @ power.T + FLOOR)


def frequency_axis() -> Axis:
    kilohertz, edges = (0.25, 0.5, 1, 2, 4, 7), mel_edges(BANDS) / 1000
    ticks = {float(np.interp(tick, edges, range(len(edges)))): f"{tick:g}" for tick in kilohertz}
    return Axis("kHz", 0.5, BANDS + 0.5, ticks)
