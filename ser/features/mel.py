"""Slaney's mel filters. They equal librosa's, whose import would add 1.2 s to a prediction."""

import math

import numpy as np

from ser.audio import RATE


def mel_edges(bands: int) -> np.ndarray:
    """The filters' corners in Hz. The scale is linear up to 1 kHz, which is 15 mel, then log."""
    step = math.log(6.4) / 27
    mels = np.linspace(0, 15 + math.log(RATE / 2 / 1000) / step, bands + 2)
    return np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))


def mel_filters(fft: int, bands: int, dtype: type = np.float32) -> np.ndarray:
    """Triangles of equal area, as (frequencies, bands)."""
    edges, hertz = mel_edges(bands), np.fft.rfftfreq(fft, 1 / RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.array(triangles, dtype).T * (2 / (edges[2:] - edges[:-2]))).astype(dtype)
