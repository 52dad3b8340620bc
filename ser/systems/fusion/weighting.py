"""How much each group counts. A network cannot tell: every group fits its training clips."""

import numpy as np

from ser.core.state import Groups
from ser.splits.targets import Targets

INNER_FOLDS, PENALTY = 5, 0.5
LEAST_WEIGHT = 0.02


def group_weights(coordinates: Groups, targets: Targets) -> dict[str, float]:
    """The mix of the groups' linear heads that best predicts speakers whom they did not hear.

    The strongest group gets 1.
    """
    from scipy.optimize import nnls

    folds = list(targets.inner_folds(INNER_FOLDS))
    if len(coordinates) == 1 or not folds:
        return dict.fromkeys(coordinates, 1.0)
    classes, held = len(targets.classes), np.concatenate([rows for _, rows in folds])
    balance = np.sqrt(targets.clip_weights())[:, None].astype(np.float32)
    ideal = (np.eye(classes, dtype=np.float32)[targets.labels] - 1 / classes) * balance
    scores = [_held_out(values * balance, ideal, folds).ravel() for values in coordinates.values()]
    mix, _ = nnls(np.column_stack(scores), ideal[held].ravel())
    mix *= np.std(scores, axis=1)  # The branches' outputs will all have one spread.
    weights = np.maximum(mix / mix.max(), LEAST_WEIGHT) if mix.any() else mix + 1
    return dict(zip(coordinates, weights.tolist(), strict=True))


def _held_out(
    values: np.ndarray, ideal: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Ridge regression's scores for each inner fold."""
    width = values.shape[1]
    if width > len(values):  # The same dot products, without a matrix of the width squared.
        values = np.linalg.qr(values.T, mode="r").T
    products = values.T @ values + PENALTY * width * np.eye(values.shape[1])
    wanted = values.T @ ideal
    scores = []
    for _, held in folds:
        own = values[held]
        scores.append(own @ np.linalg.solve(products - own.T @ own, wanted - own.T @ ideal[held]))
    return np.vstack(scores)
