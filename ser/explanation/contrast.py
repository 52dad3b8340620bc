"""Whether some clips have larger errors than the others, by more than speakers vary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

FEWEST_UNITS = 3
"""On each side. Two speakers agree by luck too often."""

NO_VARIANCE = 1e-20


@dataclass(frozen=True)
class Contrast:
    difference: float
    """The mean error inside less that outside, with each shared stratum counting alike."""

    strata: int
    p_value: float | None
    """None with too few units."""


def contrast(errors: pd.DataFrame, inside: np.ndarray) -> Contrast | None:
    """`errors` is as in a `Ranking`. None if the two sides have no stratum to compare in.

    A speaker may be on one side, as with gender, or on both, as with language. The jackknife
    leaves each out of both sides at once, which gives a two-sample t-test or a paired one.
    """
    unit, stratum, error = (errors[name].to_numpy() for name in ("unit", "stratum", "error"))
    cell, cells = 2 * stratum + inside, 2 * (stratum.max() + 1)
    units_in = np.bincount(np.unique(unit * cells + cell) % cells, minlength=cells)
    fewest = units_in.reshape(-1, 2).min(axis=1)
    # A class that one speaker has on a side would stand or fall with that speaker.
    shared = fewest >= (2 if fewest.max() >= 2 else 1)
    if not (strata := int(shared.sum())):
        return None
    unit, cell, error, inside = (own[shared[stratum]] for own in (unit, cell, error, inside))
    weight = np.where(inside, 1, -1) / _count(cell) / strata
    difference = float(weight @ error)
    if fewest.max() < 2 or min(len(np.unique(unit[s])) for s in (inside, ~inside)) < FEWEST_UNITS:
        return Contrast(difference, strata, None)
    # How far the difference moves without each clip's unit.
    shift = weight * (error - _mean(cell, error)) / (1 - _count(unit * cells + cell) / _count(cell))
    # As a few speakers can agree by luck, the p-value is at least that of independent clips.
    by_clip = weight**2 @ _mean(cell // 2, (error - _mean(cell // 2, error)) ** 2)
    least = 2 * ndtr(-abs(difference) / np.sqrt(by_clip)) if by_clip > NO_VARIANCE else 1
    return Contrast(
        difference, strata, float(max(_by_unit(difference, unit, weight, shift), least))
    )


def holm(p_values: list[float]) -> np.ndarray:
    """P-values for a whole family of tests. scipy's control the share of false alarms instead."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    raised = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(raised).clip(max=1)
    return adjusted


def _by_unit(difference: float, unit: np.ndarray, weight: np.ndarray, shift: np.ndarray) -> float:
    # Each unit's share of each side. One with most of the clips makes the others count for less.
    shares = np.array([np.bincount(unit, side.clip(0)) for side in (weight, -weight)])
    variance = (1 - shares.max(axis=0)) @ np.bincount(unit, shift) ** 2
    if variance < NO_VARIANCE:
        return 0
    # The smaller side's degrees of freedom. Welch's raise too many alarms for small groups.
    freedom = max(1 / (shares**2).sum(axis=1).max() - 1, 1)
    return float(2 * stdtr(freedom, -abs(difference) / np.sqrt(variance)))


def _count(groups: np.ndarray) -> np.ndarray:
    """For each clip, the size of its group."""
    _, places, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return counts[places]


def _mean(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]
