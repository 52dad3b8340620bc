"""A clip among what voice notes and calls hold besides speech: beeps, doors, pauses, music."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from ser.audio import RATE
from ser.audio.cues import moving_mean

ROOM_TONE = 0.03  # 30 dB under the clip


def beep_before(clip: np.ndarray, random: Generator) -> np.ndarray:
    beep = _tones([random.uniform(400, 1500)], 0.4) * np.abs(clip).max()
    return np.concatenate([beep, _room_tone(clip, 3, random), clip])


def door_after(clip: np.ndarray, random: Generator) -> np.ndarray:
    time = _time(0.6)
    thud = _rumble(len(time), random) + 2 * np.sin(2 * np.pi * random.uniform(60, 120) * time)
    thud *= np.exp(-time / random.uniform(0.04, 0.12))
    door = thud * 2 * np.abs(clip).max() / np.abs(thud).max()
    return np.concatenate([clip, _room_tone(clip, 5, random), door, _room_tone(clip, 1, random)])


def said_twice(clip: np.ndarray, random: Generator) -> np.ndarray:
    return np.concatenate([clip, _room_tone(clip, 6, random), clip])


def long_pause(clip: np.ndarray, random: Generator) -> np.ndarray:
    """At the softest moment near the middle of the speech."""
    energy = np.cumsum(clip**2)
    first, last = np.searchsorted(energy, energy[-1] * np.array([0.3, 0.7]))
    at = first + moving_mean(clip**2, 401, "edge")[first : last + 1].argmin()
    return np.concatenate([clip[:at], _room_tone(clip, 8, random), clip[at:]])


def ringing_and_music(clip: np.ndarray, random: Generator) -> np.ndarray:
    ring, gap = _tones([440, 480], 2) * clip.std(), _room_tone(clip, 1, random)
    roots = 220 * 2 ** (random.integers(0, 12, 8) / 12)
    chords = [_tones(np.outer([1, 1.26, 1.5], [1, 2, 3]).ravel() * root, 0.5) for root in roots]
    music = (np.array(chords) * np.exp(-3 * _time(0.5))).ravel()
    return np.concatenate([ring, gap, ring, gap, clip, gap, music * clip.std() / music.std()])


def _time(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * RATE)) / RATE


def _tones(frequencies: list[float] | np.ndarray, seconds: float) -> np.ndarray:
    return np.sin(2 * np.pi * np.outer(frequencies, _time(seconds))).sum(axis=0)


def _rumble(length: int, random: Generator) -> np.ndarray:
    noise = lfilter([1], [1, -0.9], random.standard_normal(length))
    return noise / noise.std()


def _room_tone(clip: np.ndarray, seconds: float, random: Generator) -> np.ndarray:
    return _rumble(round(seconds * RATE), random) * ROOM_TONE * clip.std()
