"""Choosing a setting on speaker-disjoint folds inside the training part."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from ser.classifiers.calibration import fit_temperature
from ser.splits.targets import Targets

INNER_FOLDS = 3
MOST_SEARCHED = 2000
"""A search on a larger training part scores a sample of this many clips."""

Setting = TypeVar("Setting")


def search(
    candidates: Sequence[Setting],
    targets: Targets,
    held_scores: Callable[[Setting, np.ndarray, np.ndarray], np.ndarray],
) -> tuple[Setting, np.ndarray]:
    """The first candidate with the highest UAR. `held_scores` fits some rows and scores others.

    The temperature that comes with it suits only features that were not fitted to the labels.
    """
    folds = list(targets.inner_folds(INNER_FOLDS))
    if not folds:
        return candidates[0], np.array(1.0)
    held = targets[np.concatenate([rows for _, rows in folds])]
    weights = held.balancing_weights()[held.labels]
    results = []
    for candidate in candidates:
        scores = np.vstack([held_scores(candidate, *fold) for fold in folds])
        correct = scores.argmax(axis=1) == held.labels
        results.append((round(weights @ correct, 6), candidate, scores))
        if correct.all():
            break
    _, chosen, scores = max(results, key=lambda result: result[0])
    return chosen, fit_temperature(scores, held.labels)
