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
NO_LAG = -LAGS[0]
RIDGE = 1e-4
LEAST_EXPLAINED = 0.2
"""A filter that explains less of a channel, while the other speaker has the floor, is chance."""
# Ratios of power.
LEADING, OVER_LEAK, OVER_BACKGROUND = 2, 5, 4  # 3, 7 and 6 dB
LOUD_ECHO, RESIDUE_SPREAD, LEAST_LEFT = 0.01, 4, 0.02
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


def with_filters(
    leaks: Sequence[Leak], excerpts: Iterable[Excerpt], sums: dict[tuple[int, int], np.ndarray]
) -> list[Leak]:
    """Fit each leak's filter by least squares, where its source is the louder.

    `sums` gains the excerpts' correlations, so that a later call can go on from them.
    """
    measured = [(leak.source, leak.target) for leak in leaks if leak.share]
    for excerpt in excerpts if measured else ():
        # Differences flatten speech's spectrum, which sharpens the correlation's peak.
        samples = np.diff(excerpt.samples, prepend=excerpt.samples[:, :1])
        size = _fft_size(samples.shape[1] + len(LAGS))
        spectra = np.fft.rfft(samples, size)
        for source, target in measured:
            total = sums.setdefault((source, target), np.zeros((3, len(LAGS))))
            leading = (excerpt.peak[source] > LEADING * excerpt.peak[target]) & excerpt.in_core
            chosen = np.repeat(leading, FRAME)[: samples.shape[1]]
            probes = np.fft.rfft(samples[[source, target]] * chosen, size).conj()
            total += np.fft.irfft(spectra[[source, target, target]] * probes[[0, 0, 1]])[:, LAGS]
    return [_fitted(leak, sums.get((leak.source, leak.target))) for leak in leaks]


def removed(excerpt: Excerpt, leaks: Sequence[Leak]) -> np.ndarray:
    """The excerpt's core, with each row's own speaker alone."""
    cleaned = excerpt.samples.copy()
    for leak in leaks:
        if len(leak.taps):
            cleaned[leak.target] -= _echo(excerpt.samples[leak.source], leak)
    for row, samples in enumerate(cleaned):
        muted = _only_crosstalk(samples, excerpt, row, leaks)
        centres = (np.arange(len(muted)) + 0.5) * FRAME
        samples *= np.interp(np.arange(len(samples)), centres, ~muted)
    return cleaned[:, excerpt.core.start * FRAME : excerpt.core.stop * FRAME]


def _fitted(leak: Leak, sums: np.ndarray | None) -> Leak:
    """`sums` correlate the source with itself and with the target, and the target with itself."""
    if sums is None or not sums[0, NO_LAG]:
        return leak
    (source, crossed, target), taps = sums, np.arange(TAPS)
    peak = TAPS + int(np.abs(crossed[TAPS:-TAPS]).argmax())
    wanted = crossed[peak - EARLY_TAPS + taps]
    # With the target's term, the filter stays small at pitches that only the target's speaker has.
    products = (source + target)[NO_LAG + taps[:, None] - taps]
    products += RIDGE * source[NO_LAG] * np.eye(TAPS)
    weights = np.linalg.solve(products, wanted)
    if weights @ wanted < LEAST_EXPLAINED * target[NO_LAG]:
        return leak
    return Leak(leak.source, leak.target, leak.share, int(LAGS[peak]), weights)


def _echo(source: np.ndarray, leak: Leak) -> np.ndarray:
    size = _fft_size(len(source) + len(LAGS))
    response = np.roll(np.pad(leak.taps, (0, size - TAPS)), leak.delay - EARLY_TAPS)
    spectrum = np.fft.rfft(source, size) * np.fft.rfft(response.astype(np.float32))
    return np.fft.irfft(spectrum)[: len(source)]


def _only_crosstalk(
    cleaned: np.ndarray, excerpt: Excerpt, row: int, leaks: Sequence[Leak]
) -> np.ndarray:
    """Flags the frames where another speaker could be heard, and the row's own is silent."""
    power = frame_power(cleaned)
    filtered, filtered_late, unfiltered = np.zeros((3, len(power)))
    for leak in (leak for leak in leaks if leak.target == row):
        share, source = max(leak.share, FAINTEST_LEAK), excerpt.power[leak.source]
        at_any_delay = share * _trail(source, 0, LONGEST_ECHO)
        if len(leak.taps):
            lag = max(0, round(leak.delay / FRAME))
            filtered += share * _trail(source, lag, lag)
            filtered_late += at_any_delay
        else:
            unfiltered += at_any_delay
    echo = frame_power(excerpt.samples[row] - cleaned)
    left = _left_by_filters(excerpt.power[row], echo, power)
    background = around(power, speech.SENTENCE, "edge").min(axis=1)
    sound = power > OVER_BACKGROUND * background
    # A turn needs one moment that no delay could explain, and then reaches as far as it stands out.
    sure = sound & (power > OVER_LEAK * (left * filtered_late + unfiltered))
    likely = sound & (power > OVER_LEAK * (left * filtered + unfiltered))
    own = speech.near(speech.joined_to(sure, speech.bridged(likely, LONGEST_GAP)), MARGIN)
    return ~own & (OVER_LEAK * (filtered_late + unfiltered) > background)


def _left_by_filters(before: np.ndarray, echo: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each frame, the share of the crosstalk to allow for, from the powers around it.

    Subtracting an echo that is there takes power away. On a line that has changed, it adds some.
    """
    taken, due = (around(each, LONGEST_ECHO).sum(axis=1) for each in (before - after, echo))
    holds = taken > due / 2
    telling = holds & (echo > LOUD_ECHO * echo.max())
    usual = np.median(after[telling] / echo[telling]) if telling.any() else 1
    return np.where(holds, np.clip(RESIDUE_SPREAD * usual, LEAST_LEFT, 1), 1)


def _trail(power: np.ndarray, earliest: int, latest: int) -> np.ndarray:
    """The most that an echo, of between these delays in frames, can carry into each frame."""
    gains = np.r_[np.zeros(earliest), np.ones(latest - earliest + 2 * JITTER), DECAY]
    padded = np.pad(power, (len(gains) - 1 - JITTER, JITTER))
    return (np.lib.stride_tricks.sliding_window_view(padded, len(gains)) * gains[::-1]).max(axis=1)


def _fft_size(length: int) -> int:
    return 1 << (length - 1).bit_length()
