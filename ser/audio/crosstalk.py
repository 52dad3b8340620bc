"""Taking each speaker's voice out of the other speakers' channels.

A filter subtracts the echo, which leaves a turn whole while both talk. Codecs, rooms and a line
that changes leave some of it, and speech is detected at any level, so the rest is muted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ser.audio import speech
from ser.audio.cues import FRAME, around
from ser.audio.excerpts import LONGEST_ECHO, Excerpt, frame_power

# In samples.
TAPS, EARLY_TAPS = 512, 128
LAGS = np.arange(-TAPS - EARLY_TAPS, LONGEST_ECHO * FRAME + TAPS)
RIDGE = 1e-4
LEAST_EXPLAINED = 0.2
"""A filter that explains less of a channel, while the other speaker has the floor, is chance."""
# Ratios of power.
LEADING, OVER_LEAK, OVER_BACKGROUND = 2, 5, 4  # 3, 7 and 6 dB
FAINTEST_LEAK = 1e-4
"""What is allowed for where none was measured, since it may hide in the line's noise."""
# In frames of 32 ms.
JITTER, MARGIN, LONGEST_GAP = 2, 4, 11
DECAY = 0.5 ** np.arange(2 * LONGEST_ECHO)
"""A room's, of 60 dB in 0.6 s."""


@dataclass(frozen=True)
class Leak:
    """A share of the `source` row's power comes into `target`, by `taps` after `delay` samples."""

    source: int
    target: int
    share: float
    delay: int = 0
    taps: np.ndarray = field(default_factory=lambda: np.zeros(0))


def with_filters(leaks: Sequence[Leak], excerpts: Iterable[Excerpt]) -> list[Leak]:
    """Fit each leak's filter by least squares, where its source is the louder."""
    measured = [leak for leak in leaks if leak.share]
    sums = {(leak.source, leak.target): np.zeros((3, len(LAGS))) for leak in measured}
    for excerpt in excerpts if measured else ():
        # Differences flatten speech's spectrum, which sharpens the correlation's peak.
        samples = np.diff(excerpt.samples, prepend=excerpt.samples[:, :1])
        size = _fft_size(samples.shape[1] + len(LAGS))
        spectra = np.fft.rfft(samples, size)
        for (source, target), total in sums.items():
            leading = (excerpt.peak[source] > LEADING * excerpt.peak[target]) & excerpt.in_core
            chosen = np.repeat(leading, FRAME)[: samples.shape[1]]
            probe = np.fft.rfft(samples[source] * chosen, size).conj()
            total[:2] += np.fft.irfft(spectra[[source, target]] * probe)[:, LAGS]
            total[2] += np.square(samples[target, chosen], dtype=float).sum()
    return [_fitted(leak, sums.get((leak.source, leak.target))) for leak in leaks]


def removed(excerpt: Excerpt, leaks: Sequence[Leak]) -> np.ndarray:
    """The excerpt's core, with each row's own speaker alone."""
    cleaned = excerpt.samples.copy()
    for leak in leaks:
        if len(leak.taps):
            cleaned[leak.target] -= _echo(excerpt.samples[leak.source], leak)
    for row, samples in enumerate(cleaned):
        incoming = [leak for leak in leaks if leak.target == row]
        muted = _only_crosstalk(frame_power(samples), excerpt, incoming)
        centres = (np.arange(len(muted)) + 0.5) * FRAME
        samples *= np.interp(np.arange(len(samples)), centres, ~muted)
    return cleaned[:, excerpt.core.start * FRAME : excerpt.core.stop * FRAME]


def _fitted(leak: Leak, sums: np.ndarray | None) -> Leak:
    if sums is None or not sums[0, -LAGS[0]]:
        return leak
    (own, crossed, energy), taps = sums, np.arange(TAPS)
    peak = TAPS + int(np.abs(crossed[TAPS:-TAPS]).argmax())
    wanted = crossed[peak - EARLY_TAPS + taps]
    products = own[taps[:, None] - taps - LAGS[0]] + RIDGE * own[-LAGS[0]] * np.eye(TAPS)
    weights = np.linalg.solve(products, wanted)
    if weights @ wanted < LEAST_EXPLAINED * energy[0]:
        return leak
    return Leak(leak.source, leak.target, leak.share, int(LAGS[peak]), weights)


def _echo(source: np.ndarray, leak: Leak) -> np.ndarray:
    size = _fft_size(len(source) + len(LAGS))
    response = np.roll(np.pad(leak.taps, (0, size - TAPS)), leak.delay - EARLY_TAPS)
    spectrum = np.fft.rfft(source, size) * np.fft.rfft(response.astype(np.float32))
    return np.fft.irfft(spectrum)[: len(source)]


def _only_crosstalk(power: np.ndarray, excerpt: Excerpt, leaks: Sequence[Leak]) -> np.ndarray:
    """Flags the frames where another speaker could be heard, and the channel's own is silent."""
    expected, possible = np.zeros((2, len(power)))
    for leak in leaks:
        share, source = max(leak.share, FAINTEST_LEAK), excerpt.power[leak.source]
        latest = share * _trail(source, 0, LONGEST_ECHO)
        lag = max(0, round(leak.delay / FRAME))
        expected += share * _trail(source, lag, lag) if len(leak.taps) else latest
        possible += latest
    background = around(power, speech.SENTENCE, "edge").min(axis=1)
    sound = power > OVER_BACKGROUND * background
    # A turn needs one moment that no delay could explain, and then reaches as far as it stands out.
    sure = sound & (power > OVER_LEAK * possible)
    likely = speech.bridged(sound & (power > OVER_LEAK * expected), LONGEST_GAP)
    own = speech.near(speech.joined_to(sure, likely), MARGIN)
    return ~own & (OVER_LEAK * possible > background)


def _trail(power: np.ndarray, earliest: int, latest: int) -> np.ndarray:
    """The most that an echo, of between these delays in frames, can carry into each frame."""
    gains = np.r_[np.zeros(earliest), np.ones(latest - earliest + 2 * JITTER), DECAY]
    padded = np.pad(power, (len(gains) - 1 - JITTER, JITTER))
    return (np.lib.stride_tricks.sliding_window_view(padded, len(gains)) * gains[::-1]).max(axis=1)


def _fft_size(length: int) -> int:
    return 1 << (length - 1).bit_length()
