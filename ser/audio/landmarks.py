"""Recognises one recording in two signals, whatever their codec, gain, padding or trimming.

`landmarks` are cheap hashes that copies share. `same_recording` decides, on the signals.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from ser.audio import RATE

# Only the telephone band is used, because every copy keeps it.
NARROW_RATE = 8000
WINDOW, HOP = 512, 128  # 64 and 16 ms
BINS = np.arange(16, 216, dtype=np.float32)  # 250 to 3,400 Hz
HANN = np.hanning(WINDOW).astype(np.float32)

# A peak is the highest point within one frame and 140 Hz. It lies within 26 dB of the loudest
# point within 0.2 s, and within 50 dB of the clip's.
PEAK_FRAMES, PEAK_BINS = 1, 9
CONTEXT_FRAMES, CONTEXT_RANGE, CLIP_RANGE = 12, 0.05, 0.003
FAN_OUT = 3
MOST_FRAMES_APART = 30

# Sound stands 13 dB over the quietest fifth of its bin, digital silence aside. A frame counts if
# its sound is within 50 dB of the loudest frame's, and a twentieth of the background or more.
SILENCE, OVER_BACKGROUND = 1e-9, 20
SHARE_OF_LOUDEST, SHARE_OF_BACKGROUND = 0.003, 0.05
STEADY = 0.93

# A frame's agreement is about 1 between copies, and about 0 between takes of the same words.
AGREES, DIFFERS = 0.6, 0.3
LEAST_AGREEING_FRAMES = 12
MOST_DIFFERING_SHARE = 0.05
WHOLE, PART = 0.85, 0.5


class Landmarks(NamedTuple):
    hashes: np.ndarray
    frames: np.ndarray


class _Comparison(NamedTuple):
    """The share of a signal's sound that recurs, and whether the rest lies outside the overlap."""

    recurs: float
    consistent: bool


def landmarks(signal: np.ndarray) -> Landmarks:
    """A 31-bit hash of each three nearby spectral peaks, with the frame in which they lie."""
    times, bins = _peaks(_spectrogram(_narrow(signal)))
    steps = np.array([(0, *pair) for pair in combinations(range(1, FAN_OUT + 1), 2)])
    triples = (np.arange(len(times))[:, None, None] + steps).reshape(-1, 3)
    triples = triples[triples[:, 2] < len(times)]
    triples = triples[np.ptp(times[triples], axis=1) < MOST_FRAMES_APART]
    # Ordered by frequency, since peaks that are almost simultaneous swap places in a copy.
    triples = np.take_along_axis(triples, np.argsort(bins[triples], axis=1, kind="stable"), 1)
    start = times[triples[:, 0]]
    gaps = np.rint((times[triples[:, 1:]] - start[:, None] + MOST_FRAMES_APART) / 2).astype(int)
    shape = (len(BINS),) * 3 + (MOST_FRAMES_APART + 1,) * 2
    hashes = np.ravel_multi_index((*bins[triples].T, *gaps.T), shape) % (2**31 - 1)
    return Landmarks(hashes.astype(np.uint32), np.rint(start).astype(np.uint16))


def contour(signal: np.ndarray) -> np.ndarray:
    """The loudness of each of the landmarks' frames, in the telephone band."""
    return np.abs(_spectrogram(_narrow(signal))).sum(axis=1)


def same_recording(first: np.ndarray, second: np.ndarray, offset: int) -> bool:
    """Whether the signals are one recording, with `first` starting `offset` frames into `second`.

    Sound must recur phase for phase, which no second take does. Either all of one signal's sound
    recurs, or half of it does and the two do not differ where they overlap, as they would after
    a shared jingle.
    """
    if len(first) > len(second):
        first, second, offset = second, first, -offset
    first, second = _narrow(first), _narrow(second)
    lag = offset * HOP + _fine_lag(*_overlap(first, second, offset * HOP))
    ours, theirs = map(_spectrogram, _overlap(first, second, lag))
    phases = _phase_differences(ours, theirs)
    shorter = _compare(first, ours, phases)
    if not shorter.recurs:
        return False
    if shorter.consistent and shorter.recurs >= WHOLE:
        return True
    longer = _compare(second, theirs, phases)
    if not longer.consistent:
        return False
    return longer.recurs >= WHOLE or (
        shorter.consistent and max(shorter.recurs, longer.recurs) >= PART
    )


def _compare(samples: np.ndarray, overlap: np.ndarray, phases: np.ndarray) -> _Comparison:
    """Only sound above the background is compared, so shared hum or hiss proves nothing."""
    whole = _spectrogram(samples)
    power = np.abs(whole) ** 2
    audible = power.sum(axis=1) >= SILENCE * power.sum(axis=1).max()
    background = OVER_BACKGROUND * np.quantile(power[audible], 0.2, axis=0)
    all_sound = np.sqrt(np.maximum(power - background, 0)).sum(axis=1)
    least = max(SHARE_OF_LOUDEST * all_sound.max(), SHARE_OF_BACKGROUND * np.sqrt(background).sum())
    total = ((all_sound > least) & ~_steady(whole)).sum()

    sound = np.sqrt(np.maximum(np.abs(overlap) ** 2 - background, 0))
    mean = _smooth((sound * phases).sum(axis=1), 5) / (_smooth(sound.sum(axis=1), 5) + 1e-20)
    # A codec scatters the phases evenly. Another take at the same pitch leads or lags with all.
    agreement, loud = mean.real - 2 * np.abs(mean.imag), sound.sum(axis=1) > least
    agreeing = int((loud & ~_steady(overlap) & (agreement > AGREES)).sum())
    differing = int((loud & (agreement < DIFFERS)).sum())
    recurs = agreeing / max(int(total), agreeing) if agreeing >= LEAST_AGREEING_FRAMES else 0
    return _Comparison(recurs, differing <= MOST_DIFFERING_SHARE * agreeing)


def _narrow(signal: np.ndarray) -> np.ndarray:
    return soxr.resample(signal / np.abs(signal).max(initial=1e-20), RATE, NARROW_RATE, "LQ")


def _spectrogram(samples: np.ndarray) -> np.ndarray:
    from scipy.fft import rfft

    frames = sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[::HOP]
    return rfft(frames * HANN)[:, int(BINS[0]) : int(BINS[-1]) + 1]


def _peaks(spectrogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time, in frames and their fractions, and the bin of each peak, in order of time."""
    power = np.abs(spectrogram) ** 2 * BINS  # The tilt gives higher formants their share of peaks.
    level = np.sqrt(power[:-2] + 2 * power[1:-1] + power[2:])
    highest = _running_max(_running_max(level, PEAK_FRAMES).T.copy(), PEAK_BINS).T
    loudest = _running_max(level.max(axis=1), CONTEXT_FRAMES)
    least = np.maximum(CONTEXT_RANGE * loudest, CLIP_RANGE * loudest.max(initial=0))
    frames, bins = np.nonzero(((level == highest) & (level > least[:, None]))[1:-1])
    # A parabola's vertex stays put when a shift moves the frame grid.
    before, at, after = (level[frames + step, bins] for step in range(3))
    times = frames + 2 + (after - before) / (2 * (2 * at - before - after) + 1e-6 * at)
    # The slant keeps the harmonics of one moment in order, however their times jitter.
    order = np.argsort(times + bins / 100, kind="stable")
    return times[order], bins[order]


def _running_max(values: np.ndarray, reach: int) -> np.ndarray:
    """Along the first axis. For a short reach this is several times faster than SciPy's filter."""
    highest = values.copy()
    for step in range(1, reach + 1):
        np.maximum(highest[step:], values[:-step], out=highest[step:])
        np.maximum(highest[:-step], values[step:], out=highest[:-step])
    return highest


def _overlap(first: np.ndarray, second: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = first[max(-lag, 0) :], second[max(lag, 0) :]
    return first[: len(second)], second[: len(first)]


def _fine_lag(first: np.ndarray, second: np.ndarray) -> int:
    """The peak of the partly whitened cross-correlation, within two frames."""
    from scipy.fft import irfft, next_fast_len, rfft

    lags = np.arange(-2 * HOP, 2 * HOP + 1)
    size = next_fast_len(len(first) + len(lags), real=True)
    cross = rfft(second, size) * rfft(first, size).conj()
    correlation = irfft(cross / (np.abs(cross) ** 0.7 + 1e-20), size)
    return int(lags[np.abs(correlation[lags]).argmax()])


def _phase_differences(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Each difference in phase that one fixed filter does not explain, on the unit circle."""
    cross = _compressed(ours * theirs.conj())
    response = _smooth(cross.sum(axis=0), 9)
    return cross * np.exp(-1j * np.angle(response)) / (np.abs(cross) + 1e-20)


def _steady(spectrogram: np.ndarray) -> np.ndarray:
    """Frames in or beside a held tone, whose phase advances evenly. Any two beeps would agree."""
    padded = np.pad(spectrogram, ((3, 3), (0, 0)))
    bend = _compressed(padded[6:] * padded[:-6] * spectrogram.conj() ** 2)
    return _running_max(bend.real.sum(axis=1) > STEADY * np.abs(bend).sum(axis=1), 5)


def _compressed(values: np.ndarray) -> np.ndarray:
    """The same phases at the root of the magnitude, so that no single harmonic decides."""
    return values / (np.sqrt(np.abs(values)) + 1e-20)


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    return np.convolve(values, np.ones(width))[width // 2 :][: len(values)]
