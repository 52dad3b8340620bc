"""Whether a recording's channels hold different speakers, or one sound.

Each loud moment of speech in a channel is compared with each other channel. Either the same
harmonics are there too, at some level and perhaps later, or they are not.
"""

from collections.abc import Iterable
from itertools import combinations, permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.audio import speech
from ser.audio.cues import FRAME, SPECTRUM_WINDOW, around, harmonics, moving_mean
from ser.audio.excerpts import LONGEST_ECHO, Excerpt

LOUD, OVER_BACKGROUND = 0.25, 25  # 6 dB under the peak nearby, and 14 dB over the softest
ALIKE = 0.45
"""The mean cosine of two channels' harmonics, over a second, from which they hold one sound."""
FEWEST_FRAMES = 4
"""The loud frames of about one word."""
# A channel's lead is how many dB louder its own speech is there than in the other channel.
MOST_LEAD, LEAST_LEAD = 60, 5
LEAST_LEADS = 15
"""Of both channels together, which a difference in gain leaves unchanged."""
SLACK = 3
"""Sound that is this much louder in the other channel is still in the middle."""
LEAKING_SHARE = 0.25
SURROUND_COUNTS, CENTRE, BASS = (6, 8), 2, 3


class Comparison:
    """For each channel and each other, counts of the first one's loud frames. Rows count from 0."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._heard = np.zeros(count, int)
        self._alike = np.zeros((count, count, MOST_LEAD + 1), int)  # where it leads, by the dB
        self._unlike_leading, self._unlike = np.zeros((2, count, count), int)

    def add(self, excerpt: Excerpt, only_speech: bool = True) -> None:
        power, peak = excerpt.power, excerpt.peak
        softest = np.stack([around(row, speech.SENTENCE, "edge").min(axis=1) for row in power])
        loud = (power > LOUD * peak) & (power > OVER_BACKGROUND * softest)
        for flags, samples in zip(loud, excerpt.samples, strict=True):
            if only_speech and flags.any():
                flags &= speech.detect(samples).voice
        self._heard += (loud & excerpt.in_core).sum(axis=1)
        spectra = [_spectra(samples) for samples in excerpt.samples]
        for own, other in permutations(range(self.count), 2):
            frames = np.flatnonzero(loud[own] & excerpt.in_core)
            if not len(frames):
                continue
            likeness = _likeness(spectra[own], spectra[other], loud[own])[:, frames]
            alike, delay = likeness.max(axis=0) > ALIKE, likeness.argmax(axis=0) - LONGEST_ECHO
            there = speech.near(power[other], 1).take(frames + delay, mode="clip")
            lead = 10 * np.log10(power[own, frames] / np.where(alike, there, peak[other, frames]))
            leading = lead[alike & (lead > -SLACK)].round().clip(0, MOST_LEAD).astype(int)
            self._alike[own, other] += np.bincount(leading, minlength=MOST_LEAD + 1)
            self._unlike_leading[own, other] += (~alike & (lead >= 0)).sum()
            self._unlike[own, other] += (~alike).sum()

    def may_differ(self) -> bool:
        """Whether two channels each have something of their own, however rare."""
        own = self._unlike + self._alike[..., LEAST_LEAD:].sum(axis=2) >= FEWEST_FRAMES
        return bool((own & own.T).any())

    def speakers(self) -> list[int]:
        """The rows that hold different speakers. With none, the recording is one sound."""
        if self._is_surround():
            return []
        pairs = (pair for pair in combinations(range(self.count), 2) if self._differ(*pair))
        chosen = list(next(pairs, ()))
        for row in range(self.count) if chosen else ():
            if row not in chosen and all(self._differ(row, other) for other in chosen):
                chosen.append(row)
        return sorted(chosen)

    def is_balanced(self) -> bool:
        """Whether all the speech is in every channel, and too loud there to be crosstalk."""
        leads = (self._lead(*pair) for pair in permutations(range(self.count), 2))
        return max(leads) < LEAST_LEADS / 2

    def leak(self, source: int, target: int) -> float:
        """The share of the source's power that is heard in the target too, or 0."""
        counts = self._alike[source, target]
        leading = counts.sum() + self._unlike_leading[source, target]
        if counts.sum() < max(FEWEST_FRAMES, LEAKING_SHARE * leading):
            return 0
        # One voice that is only a little softer in the target is not crosstalk, but its sound.
        least = LEAST_LEAD if self._lead(target, source) >= LEAST_LEAD else LEAST_LEADS / 2
        return 10 ** (-lead / 10) if (lead := _median(counts)) >= least else 0

    def _differ(self, one: int, other: int) -> bool:
        leads = self._lead(one, other), self._lead(other, one)
        return min(leads) >= LEAST_LEAD and sum(leads) >= LEAST_LEADS

    def _lead(self, own: int, other: int) -> int:
        # A soft speaker who always talks beside a loud one never leads, but is unlike that one.
        if self._unlike[own, other] >= max(FEWEST_FRAMES, self._heard[own] / 2):
            return MOST_LEAD
        counts = self._alike[own, other].copy()
        counts[MOST_LEAD] += self._unlike_leading[own, other]
        return _median(counts) if counts.sum() >= FEWEST_FRAMES else 0

    def _is_surround(self) -> bool:
        """A film has its dialogue in the centre, none in the bass, and stray voices elsewhere."""
        if self.count not in SURROUND_COUNTS:
            return False
        leads = self._alike[..., LEAST_LEAD:].sum(axis=2) + self._unlike_leading
        own = np.where(np.eye(self.count, dtype=bool), np.inf, leads).min(axis=1)
        return bool(own[CENTRE] > own.sum() / 2 and own[BASS] <= own[CENTRE] / 100)


def may_differ(excerpts: Iterable[Excerpt], count: int) -> bool:
    """A quick look at all sound, which spares most stereo files the search for speech."""
    comparison = Comparison(count)
    for excerpt in excerpts:
        if (excerpt.samples != excerpt.samples[0]).any():
            comparison.add(excerpt, only_speech=False)
        if comparison.may_differ():
            return True
    return False


def compare(excerpts: Iterable[Excerpt], count: int) -> Comparison:
    """Only speech counts, so that hold music decides nothing."""
    comparison = Comparison(count)
    for excerpt in excerpts:
        comparison.add(excerpt)
    return comparison


def _spectra(samples: np.ndarray) -> np.ndarray:
    margin = (SPECTRUM_WINDOW - FRAME) // 2
    padded = np.pad(samples, (margin, margin + -len(samples) % FRAME))
    return harmonics(sliding_window_view(padded, SPECTRUM_WINDOW)[::FRAME])


def _likeness(own: np.ndarray, other: np.ndarray, loud: np.ndarray) -> np.ndarray:
    """For each delay and each frame, how alike the loud frames around it are."""
    reach, frames = LONGEST_ECHO, np.flatnonzero(loud)
    shifted = sliding_window_view(np.pad(other, ((reach, reach), (0, 0))), len(own), axis=0)
    cosines = np.zeros((len(shifted), len(own)))
    cosines[:, frames] = np.einsum("fb,dbf->df", own[frames], shifted[..., frames])
    share = moving_mean(loud.astype(float), 2 * reach + 1, "constant")
    return moving_mean(cosines, 2 * reach + 1, "constant") / np.maximum(share, 1e-9)


def _median(counts: np.ndarray) -> int:
    return int(np.searchsorted(counts.cumsum(), counts.sum() / 2))
