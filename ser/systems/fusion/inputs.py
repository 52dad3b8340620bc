"""What the branches read: some clips of each group, scaled, and along their principal axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ser.classifiers.scaling import scale
from ser.core.state import Groups, State, blocks

MOST_SAMPLED = 1500


@dataclass(frozen=True)
class Clips:
    """Some rows of each group's table. They are read in blocks, and never copied whole."""

    groups: Groups
    rows: np.ndarray

    @classmethod
    def all_of(cls, groups: Groups) -> "Clips":
        return cls(groups, np.arange(len(next(iter(groups.values())))))

    def __getitem__(self, rows: np.ndarray) -> "Clips":
        return Clips(self.groups, self.rows[rows])

    def sample(self) -> "Clips":
        """Evenly spaced, and few enough to hold in memory."""
        return Clips(self.groups, self.rows[:: math.ceil(len(self.rows) / MOST_SAMPLED)])

    def values(self, group: str) -> np.ndarray:
        return self.groups[group][self.rows]

    def through(self, group: str, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.vstack([function(self.groups[group][rows]) for rows in blocks(self.rows)])


def scaled(scaler: State, values: np.ndarray) -> np.ndarray:
    """Z-scores. Past the `knee` they flatten, as functionals such as kurtosis have long tails."""
    scores = scale(scaler, values)
    return scaler["knee"] * np.tanh(scores / scaler["knee"]) if "knee" in scaler else scores


class Subspace:
    """The first principal axes of a group's training clips, or with no `components` its values.

    A few hundred clips span no more dimensions than that, however wide the group. So a first layer
    trains there at a small part of the cost, and is then written out for the group's own values.
    """

    def __init__(self, scaler: State, samples: list[np.ndarray], components: int) -> None:
        self.scaler, self.axes, self.gain = scaler, None, np.float32(1)
        if not components:
            return
        values = scaled(scaler, np.vstack(samples))
        squares, mixes = np.linalg.eigh((values @ values.T).astype(np.float64))
        kept = np.flatnonzero(squares > 1e-6 * squares[-1])[-components:]
        if len(kept):
            self.axes = values.T @ (mixes[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
            self.gain = np.float32(np.sqrt(len(values) / squares[kept].mean()))

    def coordinates(self, values: np.ndarray) -> np.ndarray:
        """Their mean square is 1."""
        values = scaled(self.scaler, values)
        return values if self.axes is None else values @ self.axes * self.gain

    def narrowed(self, weight: np.ndarray) -> np.ndarray:
        """A first layer's weights on the coordinates, from those on the group's values."""
        return weight if self.axes is None else weight.astype(np.float32) @ self.axes / self.gain

    def widened(self, weight: np.ndarray) -> np.ndarray:
        return weight if self.axes is None else weight.astype(np.float32) @ self.axes.T * self.gain
