"""Chroma filters. They equal librosa's, whose first import spends over 10 s compiling."""

import numpy as np

from ser.audio import RATE

SEMITONES = 12
LOWEST_A_HERTZ, A_ABOVE_C = 27.5, 9
DC_OCTAVES = 1.5
"""0 Hz has no pitch, so it counts as this far below the next frequency."""


def chroma_filters(fft: int) -> np.ndarray:
    """Each frequency's share in the notes from C to B, at unit length, as (frequencies, notes)."""
    hertz = np.arange(1, fft // 2 + 2) * (RATE / fft)
    pitches = SEMITONES * np.log2(hertz / LOWEST_A_HERTZ) + A_ABOVE_C
    pitches = np.r_[pitches[0] - DC_OCTAVES * SEMITONES, pitches]
    # A bell around the nearest octave of each note, as wide as a semitone or a coarser bin.
    widths, half = np.maximum(np.diff(pitches), 1)[:, None], SEMITONES / 2
    distances = (pitches[:-1, None] - np.arange(SEMITONES) + half) % SEMITONES - half
    bells = np.exp(-2 * (distances / widths) ** 2)
    return (bells / np.linalg.norm(bells, axis=1, keepdims=True)).astype(np.float32)
