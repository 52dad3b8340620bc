"""Lin's concordance correlation (CCC), Pearson's r and the mean absolute error of ratings."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sums:
    """What the scores need of some clips. Other axes than the last hold speakers or subsets."""

    totals: np.ndarray
    """The count, and the sums of true, predicted, their three products and the absolute error."""

    @classmethod
    def by(cls, groups: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> "Sums":
        """A row for each of the numbers in `groups`."""
        true, predicted = true - true.mean(), predicted - true.mean()
        products = [true**2, predicted**2, true * predicted]
        terms = [None, true, predicted, *products, abs(true - predicted)]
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


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero where nothing varies."""
    return np.where(below > 1e-12, above / np.maximum(below, 1e-12), 0).clip(-1, 1)
