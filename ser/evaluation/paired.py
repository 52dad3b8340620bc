"""A paired test, by speaker, of the difference between two systems' pooled UAR."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ser.evaluation import metrics

LEVEL = 0.05
FEWEST_UNITS = 6  # with five, even a clean sweep has p = 0.0625
MOST_ENUMERATED = 20
DRAWS = 20_000
DRAWS_AT_ONCE = 500


@dataclass(frozen=True)
class PairedTest:
    """A sign-flip test of the second system's pooled UAR less the first's."""

    uar_a: float
    uar_b: float
    p_value: float
    interval: tuple[float, float] | None  # None with too few units, or identical predictions
    exact: bool
    unit: str
    units: int
    clips: int
    identical: bool

    @property
    def difference(self) -> float:
        return self.uar_b - self.uar_a

    @property
    def significant(self) -> bool:
        return self.p_value <= LEVEL


def paired_test(
    labels: ArrayLike, predicted_a: ArrayLike, predicted_b: ArrayLike, speakers: ArrayLike
) -> PairedTest:
    """Swap the two systems' answers for each subset of the speakers, and see what changes.

    A swap lowers the difference exactly when the subset's own mean gain is positive. So the
    subsets' mean gains give both the p-value and the shifts that the test would not reject.
    scipy.stats.permutation_test gives no such interval.
    """
    a, b = metrics.Outcomes(labels, predicted_a), metrics.Outcomes(labels, predicted_b)
    parts, copies = _contributions(a, b, speakers)
    exact = bool(copies.sum() <= MOST_ENUMERATED)
    gain, weight = (_every_subset if exact else _random_subsets)(parts, copies).T
    # Rounding keeps ties that the order of addition would break.
    means = np.sort(np.round(gain[weight > 0] / weight[weight > 0], 12))
    empty = len(gain) - len(means)
    tail = empty + min(np.sum(means <= 0), np.sum(means >= 0))
    rank = int(LEVEL / 2 * len(gain)) - empty
    identical = bool(np.array_equal(predicted_a, predicted_b))
    effective_units = 1 / (copies @ parts[:, 1] ** 2)
    interval = None
    if rank >= 0 and not identical:
        interval = _widened(means[rank], means[-1 - rank], a, b, effective_units)
    return PairedTest(
        uar_a=float(a.pooled().uar),
        uar_b=float(b.pooled().uar),
        p_value=min(1.0, float(2 * tail / len(gain))),
        interval=interval,
        exact=exact,
        unit="speakers" if any(np.asarray(speakers)) else "clips",
        units=int(copies.sum()),
        clips=len(a.true),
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
