"""`best`: a ridge head on each group, combined and calibrated on speakers that it never heard.

The combiner is linear discriminant analysis of the heads' held-out scores. So it learns how far
to trust each head, and which classes a new voice makes it confuse.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ser.classifiers import ridge
from ser.classifiers.calibration import fit_temperature, softmax
from ser.core.state import Groups, State, concatenate, nested, part
from ser.splits.targets import Targets

SHRINKAGE = 0.1


def fit(copies: Mapping[str, Sequence[np.ndarray]], rows: np.ndarray, targets: Targets) -> State:
    """The training clips are `rows` of each group's clean matrix, and of its degraded ones."""
    state: State = {}
    held_out = {}
    for name, matrices in copies.items():
        head, held = ridge.fit(matrices, rows, targets)
        state |= nested(f"head.{name}", head)
        held_out[name] = held.reshape(-1, len(targets.classes))
    scores = concatenate(held_out)
    return state | _fit_combiner(scores, targets[np.arange(len(scores)) % len(targets)])


def probabilities(state: State, groups: Groups) -> np.ndarray:
    return calibrated(state, head_scores(state, groups))


def head_scores(state: State, groups: Groups) -> np.ndarray:
    return concatenate({n: ridge.scores(part(state, f"head.{n}"), v) for n, v in groups.items()})


def calibrated(state: State, scores: np.ndarray) -> np.ndarray:
    """Probabilities with all classes equally likely beforehand, as UAR has it."""
    return softmax(discriminant(scores, state["means"], state["total"]), state["temperature"])


def discriminant(scores: np.ndarray, means: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    weights = np.linalg.solve(covariance, means.T)
    return scores @ weights - (means.T * weights).sum(axis=0) / 2


def _fit_combiner(scores: np.ndarray, targets: Targets) -> State:
    means, testable = _class_means(scores, targets)
    scores, targets = scores[testable], targets[testable]
    residuals = scores - means[targets.labels]
    _, sessions = np.unique(targets.sessions, return_inverse=True)
    offsets = _means_by(sessions, residuals)
    balance = targets.balancing_weights()[targets.labels]
    total = _covariance(residuals, balance)
    return {
        "means": means,
        "total": total,
        "temperature": fit_temperature(discriminant(scores, means, total), targets.labels),
        # Adaptation splits `total` into a speaker's own offset and the rest.
        "between": _covariance(offsets, np.ones(len(offsets))),
        "within": _covariance(residuals - offsets[sessions], balance),
    }


def _class_means(scores: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean scores, and the rows whose class was still there without their speaker.

    A class that only one speaker has is taken to stand out as far as the others do.
    """
    classes = len(targets.classes)
    pairs = np.unique(np.stack([targets.labels, targets.sessions]), axis=1)
    shared = np.bincount(pairs[0], minlength=classes) > 1
    ideal = np.tile(np.eye(classes) - 1 / classes, scores.shape[1] // classes)
    if not shared.any():
        return ideal, np.ones(len(scores), bool)
    means = _means_by(targets.labels, scores)
    reach = (means * ideal)[shared].sum() / (ideal**2)[shared].sum()
    return np.where(shared[:, None], means, max(reach, 0.1) * ideal), shared[targets.labels]


def _means_by(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((numbers.max() + 1, values.shape[1]))
    np.add.at(sums, numbers, values)
    return sums / np.bincount(numbers)[:, None]


def _covariance(residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    plain = (residuals.T * weights) @ residuals / len(residuals)
    return plain + (SHRINKAGE * plain.trace() / len(plain) + 1e-8) * np.eye(len(plain))
