"""Scores of predicted ratings: concordance (CCC), Pearson's r and the mean absolute error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ser.evaluation.intervals import TAIL, Interval
from ser.evaluation.rounding import stored
from ser.metadata.manifest import predicted_columns

SCORES = ("ccc", "pearson", "mae")
FEWEST_CLIPS = 3
"""Two points lie on a line, so they say nothing of a correlation."""


@dataclass(frozen=True)
class Sums:
    """What the scores need of some clips. Other axes than the last hold speakers or subsets."""

    totals: np.ndarray

    @classmethod
    def by(cls, groups: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> "Sums":
        """A row for each of the numbers in `groups`."""
        true, predicted = true - true.mean(), predicted - true.mean()
        terms = [
            None,
            true,
            predicted,
            true**2,
            predicted**2,
            true * predicted,
            abs(true - predicted),
        ]
        return cls(np.column_stack([np.bincount(groups, term) for term in terms]))

    @property
    def clips(self) -> np.ndarray:
        return self.totals[..., 0]

    def pooled(self) -> "Sums":
        return Sums(self.totals.sum(axis=0))

    def without_each(self) -> "Sums":
        return Sums(self.totals.sum(axis=0) - self.totals)

    @property
    def ccc(self) -> np.ndarray:
        bias, true, predicted, covariance = self._moments()
        return _ratio(2 * covariance, true + predicted + bias**2)

    @property
    def pearson(self) -> np.ndarray:
        _, true, predicted, covariance = self._moments()
        return _ratio(covariance, np.sqrt(true * predicted))

    @property
    def mae(self) -> np.ndarray:
        return self.totals[..., 6] / self.clips

    def _moments(self) -> tuple[np.ndarray, ...]:
        """The bias, the two variances and the covariance."""
        true, predicted, *products = (self.totals[..., term] / self.clips for term in range(1, 6))
        variances = (products[0] - true**2).clip(0), (products[1] - predicted**2).clip(0)
        return predicted - true, *variances, products[2] - true * predicted


class RatingScores:
    """What one rating scores, on the clips of a table that have it."""

    def __init__(self, table: pd.DataFrame, name: str, voices: ArrayLike) -> None:
        rated = table[name].notna().to_numpy()
        self.name, self.table, self.voices = name, table[rated], np.asarray(voices)[rated]
        self.true, self.predicted, self.low, self.high = (
            self.table[column].to_numpy(float) for column in (name, *predicted_columns(name))
        )
        self.by_unit = Sums.by(independent_units(self.voices), self.true, self.predicted)
        self.pooled = self.by_unit.pooled()

    def by(self, groups: ArrayLike) -> tuple[list, Sums]:
        """The sorted groups, and sums with a row for each."""
        rows, names = pd.factorize(np.asarray(groups), sort=True)
        return names.tolist(), Sums.by(rows, self.true, self.predicted)

    @property
    def coverage(self) -> float:
        """The share of true ratings that lie in their predicted intervals."""
        return float(np.mean((self.low <= self.true) & (self.true <= self.high)))

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """At 95%, for speakers like these. Each is symmetric on a scale that has no bounds."""
        return {
            "ccc": self._jackknife(lambda sums: _fisher(sums.ccc), np.tanh),
            "pearson": self._jackknife(lambda sums: _fisher(sums.pearson), np.tanh),
            "mae": self._jackknife(lambda sums: np.log(sums.mae.clip(1e-12)), np.exp),
        }

    def figures(self) -> dict[str, float | None]:
        figures: dict[str, float | None] = {}
        for score in SCORES:
            key, bounds = f"{score}_{self.name}", self.intervals[score]
            low, high = map(stored, bounds) if bounds else (None, None)
            figures |= {
                key: stored(getattr(self.pooled, score)),
                f"{key}_low": low,
                f"{key}_high": high,
            }
        coverage = stored(self.coverage)
        return figures | {f"coverage_{self.name}": coverage, f"clips_{self.name}": len(self.true)}

    def _jackknife(self, score: Callable[[Sums], np.ndarray], back: Callable) -> Interval:
        shares, others = self.by_unit.clips / self.pooled.clips, self.by_unit.without_each()
        if len(shares) < 2 or others.clips.min() < FEWEST_CLIPS:
            return None
        middle = score(self.pooled)
        error = np.sqrt((1 - shares) @ (score(others) - middle) ** 2)
        # A speaker with most of the clips makes the others count for less.
        reach = stdtrit(max(1 / (shares @ shares) - 1, 1), 1 - TAIL) * error
        return float(back(middle - reach)), float(back(middle + reach))


def independent_units(voices: ArrayLike) -> np.ndarray:
    """A number for each clip: its speaker's or, if that is "", one of its own."""
    speaker, names = pd.factorize(np.asarray(voices), sort=True)
    alone = (names == "")[speaker]
    return np.unique(np.where(alone, -1 - np.arange(len(alone)), speaker), return_inverse=True)[1]


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero where nothing varies."""
    return np.where(below > 1e-12, above / np.maximum(below, 1e-12), 0).clip(-1, 1)


def _fisher(correlation: np.ndarray) -> np.ndarray:
    return np.arctanh(correlation.clip(-1 + 1e-9, 1 - 1e-9))
