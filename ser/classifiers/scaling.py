"""Z-scores, stored as plain arrays."""

import numpy as np

from ser.core.state import State, blocks

MOST_DEVIATIONS = 20.0


def fit_scaler(*parts: np.ndarray) -> State:
    """For the rows of all these matrices, which are never copied into one."""
    count = sum(map(len, parts))
    mean = np.divide(sum(rows.sum(axis=0, dtype=np.float64) for rows in parts), count)
    squares = sum(((block - mean) ** 2).sum(axis=0) for rows in parts for block in blocks(rows))
    deviation = np.sqrt(squares / count)
    constant = deviation <= 1e-6 * np.abs(mean) + 1e-20
    gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=~constant)
    return {"mean": mean.astype(np.float32), "gain": gain.astype(np.float32)}


def scale(scaler: State, values: np.ndarray) -> np.ndarray:
    """Z-scores, bounded so that one value that barely varied in training cannot decide a label."""
    scaled = values - scaler["mean"]
    scaled *= scaler["gain"]
    return scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled)
