"""95% intervals of scores, for speakers like those who were tested.

The method is Korn and Graubard's for clustered samples: the Clopper-Pearson interval of as many
independent clips as would give the score the same variance.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from ser.evaluation import metrics

Interval = tuple[float, float] | None

TAIL = 0.025
LONE_SPEAKER_CLIPS = 2
"""The most independent clips that a class is worth when one speaker has all of it."""


class Intervals:
    """The intervals of one set of outcomes. A clip whose speaker is "" counts as a speaker."""

    def __init__(self, outcomes: metrics.Outcomes, speakers: ArrayLike) -> None:
        cells = outcomes.true * len(outcomes.classes) + outcomes.predicted
        groups, self._units = metrics.independent_groups(speakers, cells)
        tally = outcomes.by(groups)[1]
        self._hits, self._clips, self._predictions = (
            counts / self._units[:, None] for counts in (tally.hits, tally.clips, tally.predictions)
        )
        self._tested = self._clips.any(axis=0)

    @property
    def uar(self) -> Interval:
        return self._of_classes(self._tested, self._clips)

    @property
    def war(self) -> Interval:
        hits, clips = (counts.sum(axis=1, keepdims=True) for counts in (self._hits, self._clips))
        return _of_mean(hits, clips, clips, self._units)

    @property
    def macro_f1(self) -> Interval:
        return self._of_classes(self._tested, (self._clips + self._predictions) / 2)

    def recall(self, index: int) -> Interval:
        return self._of_classes(np.array([index]), self._clips)

    def _of_classes(self, chosen: np.ndarray, trials: np.ndarray) -> Interval:
        return _of_mean(
            self._hits[:, chosen], trials[:, chosen], self._clips[:, chosen], self._units
        )


def _of_mean(
    hits: np.ndarray, trials: np.ndarray, clips: np.ndarray, units: np.ndarray
) -> Interval:
    """The interval of the classes' mean of hits over trials.

    A column is a class. A row stands for `units` speakers who each have its counts.
    """
    speakers = units @ clips.any(axis=1)
    if speakers < 2:
        return None
    totals, lone = units @ trials, units @ (clips > 0) == 1
    rates = units @ hits / totals
    # A speaker with most of the clips, or most of a rare class, makes the others count for less.
    effective_speakers = 1 / (units @ (clips / (units @ clips)).mean(axis=1) ** 2)

    # The jackknife: how far the score moves as each speaker is left out.
    shifts = (hits - rates * trials) / np.where(lone, np.inf, totals - trials).clip(min=0.5)
    observed = units @ shifts.mean(axis=1) ** 2 * (speakers - 1) / speakers

    # One more hit and one more miss give a class with all hits, or none, some variance.
    worth = np.where(lone, np.minimum(totals, LONE_SPEAKER_CLIPS), totals)
    smoothed = (rates * worth + 1) / (worth + 2)
    binomial = smoothed * (1 - smoothed) / worth / len(rates) ** 2
    per_clip = smoothed.mean() * (1 - smoothed.mean())
    least = binomial.sum() + metrics.LEAST_CORRELATION * per_clip / effective_speakers

    widening = (stdtrit(max(effective_speakers - 1, 1), TAIL) / ndtri(TAIL)) ** 2
    variance = max(widening * (observed + binomial[lone].sum()), least)
    return _clopper_pearson(rates.mean(), per_clip / variance)


def _clopper_pearson(rate: float, clips: float) -> tuple[float, float]:
    hits, misses = rate * clips, (1 - rate) * clips
    low = betaincinv(hits, misses + 1, TAIL) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses else 1
    # Outward to the digits shown, so that a narrow interval is not shown as a point.
    return math.floor(1000 * low) / 1000, math.ceil(1000 * high) / 1000
