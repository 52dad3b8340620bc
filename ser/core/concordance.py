"""Lin's concordance correlation (CCC), the usual score for ratings."""

import numpy as np
from numpy.typing import ArrayLike


def concordance(a: ArrayLike, b: ArrayLike) -> float:
    """With population variances. NaN if there are no values, or both sides are one constant."""
    first, second = np.asarray(a, float), np.asarray(b, float)
    if not first.size:
        return np.nan
    covariance = np.mean((first - first.mean()) * (second - second.mean()))
    spread = first.var() + second.var() + (first.mean() - second.mean()) ** 2
    return float(2 * covariance / spread) if spread else np.nan
