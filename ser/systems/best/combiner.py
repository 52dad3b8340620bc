"""Linear discriminant analysis of the heads' scores on speakers that they never heard.

It learns how far to trust each head, and which classes a new voice makes it confuse.
"""

import numpy as np

from ser.classifiers.calibration import fit_temperature
from ser.core.state import State
from ser.splits.targets import Targets
from ser.systems.best.model import discriminant

SHRINKAGE = 0.1
HALF_SHARE_CLIPS = 250


def fit_combiner(held_out: np.ndarray, targets: Targets, most_share: float) -> State:
    """`held_out` is (copies, clips, scores). The fitted model has a `share` of the result.

    The rest lets the highest score win, which does better with few clips.
    """
    share = min(most_share, 1 / (1 + (HALF_SHARE_CLIPS / len(targets)) ** 2))
    scores = np.concatenate(held_out)
    targets = targets[np.arange(len(scores)) % len(targets)]
    classes = len(targets.classes)
    ideal = np.tile(np.eye(classes) - 1 / classes, scores.shape[1] // classes)
    means, testable = _class_means(scores, targets, ideal)
    scores, targets = scores[testable], targets[testable]
    residuals = scores - means[targets.labels]
    _, sessions = np.unique(targets.sessions, return_inverse=True)
    offsets = _means_by(sessions, residuals)
    balance = targets.balancing_weights()[targets.labels]
    state = {
        "means": share * means + (1 - share) * _reach(ideal, means) * ideal,
        "total": _covariance(residuals, balance, share),
        # Adaptation splits `total` into a speaker's own offset and the rest.
        "between": _covariance(offsets, np.ones(len(offsets)), share),
        "within": _covariance(residuals - offsets[sessions], balance, share),
    }
    evidence = discriminant(scores, state["means"], state["total"])
    return state | {"temperature": fit_temperature(evidence, targets.labels)}


def _reach(ideal: np.ndarray, means: np.ndarray) -> float:
    """How far the classes stand out, as a share of a perfect head's scores."""
    return max((means * ideal).sum() / (ideal**2).sum(), 0.1)


def _class_means(
    scores: np.ndarray, targets: Targets, ideal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean scores, and the rows whose class was still there without their speaker.

    A class that only one speaker has is taken to stand out as far as the others do.
    """
    classes = len(targets.classes)
    pairs = np.unique(np.stack([targets.labels, targets.sessions]), axis=1)
    shared = np.bincount(pairs[0], minlength=classes) > 1
    if not shared.any():
        return ideal, np.ones(len(scores), bool)
    means = _means_by(targets.labels, scores)
    reach = _reach(ideal[shared], means[shared])
    return np.where(shared[:, None], means, reach * ideal), shared[targets.labels]


def _means_by(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((numbers.max() + 1, values.shape[1]))
    np.add.at(sums, numbers, values)
    return sums / np.bincount(numbers)[:, None]


def _covariance(residuals: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    plain = (residuals.T * weights) @ residuals / len(residuals)
    even = plain.trace() / len(plain) * np.eye(len(plain))
    return share * plain + (1 - share + SHRINKAGE) * even + 1e-8 * np.eye(len(plain))
