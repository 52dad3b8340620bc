"""Z-scores, stored as plain arrays."""

from collections.abc import Iterator

import numpy as np

from ser.core.state import Matrix, State

MOST_DEVIATIONS, BLOCK = 20.0, 1024


def fit_scaler(*parts: Matrix) -> State:
    """For the rows of all these matrices, which are never copied into one."""

    def blocks() -> Iterator[np.ndarray]:
        return (rows[at : at + BLOCK] for rows in parts for at in range(0, len(rows), BLOCK))

    count = sum(map(len, parts))
    mean = np.divide(sum(block.sum(axis=0, dtype=np.float64) for block in blocks()), count)
    squares = sum(((block - mean) ** 2).sum(axis=0) for block in blocks())
    deviation = np.sqrt(squares / count)
    constant = deviation <= 1e-6 * np.abs(mean) + 1e-20
    gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=~constant)
    return {"mean": mean.astype(np.float32), "gain": gain.astype(np.float32)}


def fit_common_scaler(values: Matrix) -> State:
    """One gain for all values, so that a network's quiet units stay quiet."""
    scaler = fit_scaler(values)
    varying = scaler["gain"][scaler["gain"] > 0].astype(np.float64)
    gain = np.sqrt(len(scaler["gain"]) / np.sum(varying**-2)) if len(varying) else 0
    return scaler | {"gain": np.full_like(scaler["gain"], gain)}


def scale(scaler: State, values: np.ndarray) -> np.ndarray:
    """Z-scores, bounded so that one value that barely varied in training cannot decide a label."""
    scaled = values - scaler["mean"]
    scaled *= scaler["gain"]
    return scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled)
