"""What a fit leaves behind: named arrays, which safetensors stores and any host can read."""

import numpy as np

State = dict[str, np.ndarray]
Groups = dict[str, np.ndarray]
"""A (clips, values) matrix for each feature group."""

MOST_DEVIATIONS = 20.0


def nested(prefix: str, state: State) -> State:
    return {f"{prefix}.{name}": value for name, value in state.items()}


def part(state: State, prefix: str) -> State:
    start = f"{prefix}."
    return {k.removeprefix(start): v for k, v in state.items() if k.startswith(start)}


def fit_scaler(values: np.ndarray) -> State:
    mean = values.mean(axis=0, dtype=np.float64)
    squares = sum(((block - mean) ** 2).sum(axis=0) for block in blocks(values))
    return scaler_of(mean, np.sqrt(squares / len(values)))


def scaler_of(mean: np.ndarray, deviation: np.ndarray) -> State:
    constant = deviation <= 1e-6 * np.abs(mean) + 1e-20
    gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=~constant)
    return {"mean": mean.astype(np.float32), "gain": gain.astype(np.float32)}


def scale(scaler: State, values: np.ndarray) -> np.ndarray:
    """Z-scores, bounded so that one value that barely varied in training cannot decide a label."""
    scaled = values - scaler["mean"]
    scaled *= scaler["gain"]
    return scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled)


def concatenate(groups: Groups) -> np.ndarray:
    return np.hstack([groups[name] for name in sorted(groups)])


def blocks(values: np.ndarray, size: int = 1024) -> list[np.ndarray]:
    return [values[start : start + size] for start in range(0, len(values) or 1, size)]
