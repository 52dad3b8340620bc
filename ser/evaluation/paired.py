"""A paired test, by speaker, of the difference between two systems' pooled UAR or CCC."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ser.core.concordance import Sums
from ser.evaluation import metrics
from ser.evaluation.ratings import independent_units

LEVEL = 0.05
FEWEST_UNITS = 6  # with five, even a clean sweep has p = 0.0625
MOST_ENUMERATED = 20
DRAWS = 20_000
DRAWS_AT_ONCE = 500
MOST_RATED_UNITS = 500
"""More speakers or lone clips than this are swapped in as many groups."""


@dataclass(frozen=True)
class PairedTest:
    """A sign-flip test of the second system's pooled score less the first's."""

    score_a: float
    score_b: float
    p_value: float
    interval: tuple[float, float] | None  # None with too few units, or identical predictions
    exact: bool
    unit: str
    units: int
    clips: int
    identical: bool

    @property
    def difference(self) -> float:
        return self.score_b - self.score_a

    @property
    def significant(self) -> bool:
        return self.p_value <= LEVEL


def paired_test(
    labels: ArrayLike, predicted_a: ArrayLike, predicted_b: ArrayLike, speakers: ArrayLike
) -> PairedTest:
    """Of UAR."""
    a, b = metrics.Outcomes(labels, predicted_a), metrics.Outcomes(labels, predicted_b)
    parts, copies = _contributions(a, b, speakers)
    scores = float(a.pooled().uar), float(b.pooled().uar)
    test = _sign_flips(scores, parts, copies, speakers, np.array_equal(predicted_a, predicted_b))
    if test.interval is None:
        return test
    return replace(test, interval=_widened(*test.interval, a, b, 1 / (copies @ parts[:, 1] ** 2)))


def paired_rating_test(
    true: ArrayLike, predicted_a: ArrayLike, predicted_b: ArrayLike, speakers: ArrayLike
) -> PairedTest:
    """Of CCC. It is no sum over speakers, so each one's part is found by leaving that one out."""
    units = independent_units(speakers)
    a, b = (
        Sums.by(units % MOST_RATED_UNITS, np.asarray(true, float), np.asarray(predicted, float))
        for predicted in (predicted_a, predicted_b)
    )
    scores = float(a.pooled().ccc), float(b.pooled().ccc)
    difference, shares = scores[1] - scores[0], a.clips / len(units)
    gains = np.zeros(1)
    if len(shares) > 1:
        gains = (1 - shares) * (difference - b.without_each().ccc + a.without_each().ccc)
    gains += shares * (difference - gains.sum())
    parts, copies = np.unique(np.column_stack([gains, shares]), axis=0, return_counts=True)
    test = _sign_flips(scores, parts, copies, speakers, np.array_equal(predicted_a, predicted_b))
    return replace(test, units=int(units.max()) + 1)


def _sign_flips(
    scores: tuple[float, float],
    parts: np.ndarray,
    copies: np.ndarray,
    speakers: ArrayLike,
    identical: bool,
) -> PairedTest:
    """Swap the two systems' answers for each subset of the speakers, and see what changes.

    A swap lowers the difference exactly when the subset's own mean gain is positive. So the
    subsets' mean gains give both the p-value and the shifts that the test would not reject.
    scipy.stats.permutation_test gives no such interval.
    """
    exact = bool(copies.sum() <= MOST_ENUMERATED)
    gain, weight = (_every_subset if exact else _random_subsets)(parts, copies).T
    # Rounding keeps ties that the order of addition would break.
    means = np.sort(np.round(gain[weight > 0] / weight[weight > 0], 12))
    empty = len(gain) - len(means)
    tail = empty + min(np.sum(means <= 0), np.sum(means >= 0))
    rank = int(LEVEL / 2 * len(gain)) - empty
    has_interval = rank >= 0 and not identical
    return PairedTest(
        *scores,
        p_value=min(1.0, float(2 * tail / len(gain))),
        interval=(float(means[rank]), float(means[-1 - rank])) if has_interval else None,
        exact=exact,
        unit="speakers" if any(np.asarray(speakers)) else "clips",
        units=int(copies.sum()),
        clips=len(np.asarray(speakers)),
        identical=identical,
    )


def _widened(
    low: float, high: float, a: metrics.Outcomes, b: metrics.Outcomes, effective_units: float
) -> tuple[float, float]:
    """Widen the test's interval to at least that of slightly correlated clips.

    Swaps see only the clips on which the systems disagree. There may be none, so two are added.
    """
    sizes = np.bincount(a.true)
    weights = 1 / sizes[a.true] / np.count_nonzero(sizes)
    gains = weights * _gains(a, b)
    by_clip = math.fsum(gains**2) + 2 * weights.max() ** 2
    by_speaker = metrics.LEAST_CORRELATION * math.fsum(abs(gains)) / effective_units
    spread = math.sqrt(by_clip + by_speaker)
    middle, reach = math.fsum(gains), NormalDist().inv_cdf(1 - LEVEL / 2) * spread
    wide_low, wide_high = min(low, max(middle - reach, -1)), max(high, min(middle + reach, 1))
    # Where the test rejects zero, the interval must not take it in again.
    low = low if wide_low <= 0 < low else wide_low
    high = high if high < 0 <= wide_high else wide_high
    return float(low), float(high)


def _gains(a: metrics.Outcomes, b: metrics.Outcomes) -> np.ndarray:
    """For each clip, 1 if only the second system is right and -1 if only the first is."""
    return (b.true == b.predicted).astype(int) - (a.true == a.predicted)


def _contributions(
    a: metrics.Outcomes, b: metrics.Outcomes, speakers: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows of a unit's gain in UAR and its weight in UAR, and the units with each."""
    _, label, class_sizes = np.unique(a.true, return_inverse=True, return_counts=True)
    gain = _gains(a, b)
    groups, sizes = metrics.independent_groups(speakers, 3 * label + gain + 1)
    cells, shape = groups * len(class_sizes) + label, (len(sizes), len(class_sizes))
    counts = [np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in (gain, None)]
    parts = [(count / sizes[:, None] / class_sizes).mean(axis=1) for count in counts]
    # Sorted by content, so that names and row order cannot move a draw.
    distinct, place = np.unique(np.column_stack(parts), axis=0, return_inverse=True)
    return distinct, np.bincount(place, weights=sizes).astype(int)


def _every_subset(parts: np.ndarray, copies: np.ndarray) -> np.ndarray:
    sums = np.zeros((1, 2))
    for part in np.repeat(parts, copies, axis=0):
        sums = np.vstack([sums, sums + part])
    return sums


def _random_subsets(parts: np.ndarray, copies: np.ndarray) -> np.ndarray:
    random, shape = np.random.default_rng(0), (DRAWS_AT_ONCE, len(copies))
    sums = [random.binomial(copies, 0.5, shape) @ parts for _ in range(DRAWS // DRAWS_AT_ONCE)]
    # The empty subset is the result as observed. Counting it keeps p above zero.
    return np.vstack([np.zeros((1, 2)), *sums])
