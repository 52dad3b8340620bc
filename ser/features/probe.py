"""A few short sounds, whose features show whether an extractor still computes the same thing.

The sounds are stored beside their features, so the way they are made is free to change.
"""

import base64

import numpy as np
import safetensors.numpy

from ser.audio import RATE
from ser.core.files import tensor_bytes

Probe = dict[str, np.ndarray]
"""`sounds` is (sounds, samples). `values` has a row for each sound, or for each of their frames."""

SECONDS = 0.64
SOUNDS = ((120, 0.4), (210, 0.15), (165, 0.15))
"""The pitch of each, and the share of it that is silent."""
LEVEL = 0.05
NEIGHBOURS = 64
TAIL = {0.5: 1, 0.99: 15, 1: 60}
"""A network's allowed error at each quantile, in tolerances: rounding moves a few units far."""


def probe_sounds(network: bool) -> np.ndarray:
    """A network takes longer and has no thresholds for rounding to tip, so one sound will do."""
    return np.stack([_syllables(*sound) for sound in (SOUNDS[:1] if network else SOUNDS)])


def make_probe(sounds: np.ndarray, features: list[np.ndarray]) -> Probe:
    return {"sounds": sounds, "values": np.vstack(features, dtype=np.float32)}


def probe_as_text(probe: Probe) -> str:
    return base64.b64encode(tensor_bytes(probe)).decode()


def probe_from_text(text: str) -> Probe:
    return safetensors.numpy.load(base64.b64decode(text))


def changed_columns(
    recorded: np.ndarray, found: np.ndarray, tolerance: float, network: bool
) -> np.ndarray:
    """The columns that moved further than rounding explains. NaN counts as far."""
    if not network:
        return np.flatnonzero(~(_column_errors(recorded, found) <= tolerance))
    errors = _unit_errors(recorded, found)
    for share, times in TAIL.items():
        beyond = np.flatnonzero(~(errors <= times * tolerance))
        if len(beyond) > (1 - share) * len(errors):
            break
    return beyond


def _column_errors(recorded: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Each column's error as a share of its own size, for columns that have units of their own.

    The worst row is passed over: there, rounding may have tipped a threshold or moved a maximum.
    """
    errors = np.sort(np.abs(found - recorded), axis=0)[-2:][0]
    return errors / (np.abs(recorded).max(axis=0) + 1e-12)


def _unit_errors(recorded: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Each column's error as a share of its size and its neighbours', for a network's units.

    A unit's rounding error follows the size of its inputs, even where its value is near zero.
    """
    sizes = np.sqrt(np.mean(recorded**2, axis=0))
    runs = np.array_split(sizes, max(1, len(sizes) // NEIGHBOURS))
    typical = np.concatenate([np.full(len(run), run.mean()) for run in runs])
    return np.sqrt(np.mean((found - recorded) ** 2, axis=0)) / (sizes + typical + 1e-12)


def _syllables(pitch: float, silent: float) -> np.ndarray:
    """Two gliding vowels, one over a hiss, around a silence that reaches every floor."""
    count = round(SECONDS * RATE)
    time = np.arange(count) / RATE
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.15 * np.sin(pitch * time / 10))) / RATE
    harmonics = np.arange(1, 4000 // pitch)[:, None]
    formants = (500 + pitch + 300 * time, 1900 - 900 * time, 2700 + pitch)
    gains = sum(1 / (1 + ((harmonics * pitch - formant) / 120) ** 2) for formant in formants)
    voice = (gains / np.sqrt(harmonics) * np.sin(harmonics * phase)).sum(axis=0)
    hiss = np.where(time < SECONDS / 2, np.arange(count) ** 3 * pitch % 65_521 / 65_521 - 0.5, 0)
    sound = (voice * np.sin(2 * np.pi * time / SECONDS) ** 2 + 0.02 * hiss) * (0.5 + time)
    sound[np.abs(time / SECONDS - 0.5) < silent / 2] = 0
    return (np.round(sound * LEVEL / sound.std() * 2**15) / 2**15).astype(np.float32)
