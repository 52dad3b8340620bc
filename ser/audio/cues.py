"""What each 32 ms frame of a recording sounds like: the evidence for speech detection."""

from dataclasses import dataclass
from functools import cache, singledispatch
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.compute.onnx_sessions import onnx_session

FRAME = 512
SILERO_MODEL, SILERO_CONTEXT = "silero_vad/data/silero_vad_16k_sequence.onnx", 64
SILERO_LEVEL, GAIN_REACH = 0.15, 15
RUMBLE_WINDOW = 161  # 10 ms
SPECTRUM_WINDOW, SPECTRUM_STEP = 1024, 128
REACH = (SPECTRUM_WINDOW + SPECTRUM_STEP - FRAME) // 2
"""The samples on each side of a frame that its cues need."""
BINS = np.arange(6, 230)  # 90 to 3,600 Hz, which a telephone line keeps
ENVELOPE_REACH = 7
LEAST_GLIDE = 0.0003
"""The pitch change in 8 ms, as a ratio, that tells a voice from a held note."""
LEAST_EXPLAINED, LEAST_BINS = 0.25, 4
"""A glide explains this share of the spectrum's change, and shows in more bins than a siren's."""
HELD_LIKENESS = 0.98


@dataclass(frozen=True)
class Cues:
    """A value for each frame. Only `power` depends on the recording's level."""

    power: np.ndarray
    chance: np.ndarray
    """The chance of speech, by Silero's voice-activity detector."""

    gliding: np.ndarray
    """Many harmonics rise or fall together, as a voice's do."""

    held: np.ndarray
    """The spectrum's peaks stand still, as a tone's or a note's do."""

    def __len__(self) -> int:
        return len(self.power)

    def __getitem__(self, frames: slice) -> "Cues":
        return Cues(*(cue[frames] for cue in vars(self).values()))

    def __add__(self, later: "Cues") -> "Cues":
        return Cues(*map(np.append, vars(self).values(), vars(later).values()))


def measure(signal: np.ndarray) -> Cues:
    samples = signal.astype(np.float64)
    squares = np.pad(without_rumble(samples) ** 2, (0, -samples.size % FRAME))
    power = squares.reshape(-1, FRAME).mean(axis=1)
    levelled = _level_locally(samples - samples.mean(), power)
    padded = np.pad(levelled, (REACH, REACH + -samples.size % FRAME))
    return of_levelled(frame_windows(padded), power, Silero(), precise=True)


def frame_windows(padded: np.ndarray) -> np.ndarray:
    """A row for each frame, with `REACH` samples on both sides."""
    return sliding_window_view(padded, FRAME + 2 * REACH)[::FRAME]


def of_levelled(
    windows: np.ndarray, power: np.ndarray, silero: "Silero", precise: bool = False
) -> Cues:
    chance = silero.chances(windows[:, REACH - SILERO_CONTEXT : -REACH])
    before = harmonics(windows[:, :-SPECTRUM_STEP], precise)
    return Cues(
        power, chance, *_pitch_movement(before, harmonics(windows[:, SPECTRUM_STEP:], precise))
    )


class Silero:
    """The voice-activity detector, which remembers the frames that it has been given."""

    def __init__(self) -> None:
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)

    def chances(self, frames: np.ndarray) -> np.ndarray:
        chances, self._hidden, self._cell = run_silero(frames, self._hidden, self._cell)
        return chances.ravel()


@singledispatch  # ONNX export registers a plainer one.
def around(values: np.ndarray, reach: int, beyond: str = "constant") -> np.ndarray:
    """A row for each value, with its neighbours on both sides, and zeros or the "edge" beyond."""
    # Live audio asks often, about few values. There `np.pad` and its like take ten times as long.
    padded = np.zeros(len(values) + 2 * reach, values.dtype)
    padded[reach:-reach] = values
    if beyond == "edge":
        padded[:reach], padded[-reach:] = values[0], values[-1]
    return np.ndarray((len(values), 2 * reach + 1), values.dtype, padded, 0, padded.strides * 2)


def moving_mean(values: np.ndarray, width: int, beyond: Any) -> np.ndarray:
    """Along the last axis, over an odd `width`."""
    edges = [(0, 0)] * (values.ndim - 1) + [(width // 2 + 1, width // 2)]
    total = np.cumsum(np.pad(values, edges, beyond), axis=-1)
    return (total[..., width:] - total[..., :-width]) / width


def without_rumble(samples: np.ndarray) -> np.ndarray:
    # Padding with zeros would make a click of a DC offset.
    return samples - moving_mean(samples, RUMBLE_WINDOW, "edge")


def _level_locally(samples: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Even out the level, so that a slammed door cannot make speech near it too faint to detect."""
    peaks = np.sqrt(around(power, GAIN_REACH).max(axis=1))
    level = around(peaks, GAIN_REACH // 2, "edge").mean(axis=1) + peaks.max() * 1e-4 + 1e-30
    centres = (np.arange(level.size, like=level) + 0.5) * FRAME
    places = np.arange(samples.size, like=samples)
    levelled = samples * SILERO_LEVEL / np.interp(places, centres, level)
    return levelled.clip(-4, 4).astype(np.float32)


@singledispatch
def run_silero(frames: np.ndarray, hidden: np.ndarray, cell: np.ndarray) -> Any:
    """ONNX export registers another, which takes Silero into its graph."""
    inputs = {"input": np.ascontiguousarray(frames), "h": hidden, "c": cell}
    return _silero().run(["speech_probs", "hn", "cn"], inputs)


def silero_file() -> Path:
    return Path(str(distribution("silero-vad").locate_file(SILERO_MODEL)))


@cache
def _silero() -> Any:
    """The package's own loader would import torch, and set it to one thread for everyone."""
    return onnx_session(silero_file(), threads=1)


def _pitch_movement(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare two spectra 8 ms apart. A change of pitch stretches the first into the second."""
    weights = (np.maximum(BINS, 40) ** -0.5).astype(np.float32)
    change = (after - before) * weights
    stretch = np.gradient(before + after, axis=1) * (BINS * weights / 2).astype(np.float32)
    along, size = (change * stretch).sum(axis=1), (stretch**2).sum(axis=1) + 1e-12
    glide = np.abs(along) / size
    explained = along**2 / (size * (change**2).sum(axis=1) + 1e-12)
    bins = size**2 / (((stretch**2) ** 2).sum(axis=1) + 1e-20)
    gliding = (glide > LEAST_GLIDE) & (explained > LEAST_EXPLAINED) & (bins > LEAST_BINS)
    return gliding, (glide < LEAST_GLIDE) & ((before * after).sum(axis=1) > HELD_LIKENESS)


def harmonics(windows: np.ndarray, precise: bool = False) -> np.ndarray:
    """Each frame's spectrum less its envelope, at unit length. A whole clip's is `precise`."""
    tapered = windows * np.hanning(SPECTRUM_WINDOW).astype(np.float32)
    # Without a `norm`, NumPy works in double precision, which takes several times as long.
    spectra = np.fft.rfft(tapered, norm=None if precise else "forward")
    heights = np.abs(spectra[:, BINS])
    ripple = heights - moving_mean(heights, 2 * ENVELOPE_REACH + 1, "edge")
    return ripple / (np.linalg.norm(ripple, axis=1, keepdims=True) + 1e-12)
