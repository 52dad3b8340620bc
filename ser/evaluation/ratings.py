"""Scores of predicted ratings: concordance (CCC), Pearson's r and the mean absolute error."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ser.core.concordance import Sums
from ser.evaluation.intervals import TAIL, Interval
from ser.evaluation.rounding import stored
from ser.metadata.manifest import predicted_columns

SCORES = ("ccc", "pearson", "mae")
FEWEST_CLIPS = 3
"""Two points lie on a line, so they say nothing of a correlation."""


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
        reach = jackknife_reach(score(others) - middle, shares)
        return float(back(middle - reach)), float(back(middle + reach))


def jackknife_reach(shifts: np.ndarray, shares: np.ndarray, tail: float = TAIL) -> np.ndarray:
    """Half an interval's width, from how far a score moves without each speaker."""
    # A speaker with most of the clips makes the others count for less.
    freedom = max(1 / (shares @ shares) - 1, 1)
    return stdtrit(freedom, 1 - tail) * np.sqrt((1 - shares) @ shifts**2)


def independent_units(voices: ArrayLike) -> np.ndarray:
    """A number for each clip: its speaker's or, if that is "", one of its own."""
    speaker, names = pd.factorize(np.asarray(voices), sort=True)
    alone = (names == "")[speaker]
    return np.unique(np.where(alone, -1 - np.arange(len(alone)), speaker), return_inverse=True)[1]


def _fisher(correlation: np.ndarray) -> np.ndarray:
    return np.arctanh(correlation.clip(-1 + 1e-9, 1 - 1e-9))
