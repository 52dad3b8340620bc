"""scikit-learn's SVM as plain arrays, as bundles hold no pickle. A search shares dot products."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ser.classifiers.calibration import UNSEEN_CLASS
from ser.classifiers.settings import SvmSettings
from ser.core.state import Matrix, State, blocks
from ser.splits.targets import Targets

KERNELS = ("linear", "rbf", "poly")
MOST_EXACT = 6000
"""Past this many training clips, a solver that takes linear time replaces the exact one."""

LANDMARKS, EPOCHS = 1024, 5


class Candidate(NamedTuple):
    kernel: str
    gamma: float
    c: float

    def matrix(self, dots: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The kernel, from the dot products and the squared norms of both sides."""
        if self.kernel == "rbf":
            return np.exp(-self.gamma * np.maximum(left[:, None] + right - 2 * dots, 0))
        return (self.gamma * dots + 1) ** 3 if self.kernel == "poly" else dots

    def among(self, dots: np.ndarray) -> np.ndarray:
        return self.matrix(dots, dots.diagonal(), dots.diagonal())

    def between(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = left.astype(np.float64), right.astype(np.float64)
        return self.matrix(left @ right.T, (left**2).sum(axis=1), (right**2).sum(axis=1))


def grid(settings: SvmSettings) -> list[Candidate]:
    return [
        Candidate(name, gamma, c)
        for name in settings.kernels
        for gamma in ([0.0] if name == "linear" else settings.gamma)
        for c in settings.c
    ]


def held_scorer(values: np.ndarray, targets: Targets) -> Callable[..., np.ndarray]:
    dots = (values @ values.T).astype(np.float64)
    matrix_of = lru_cache(maxsize=1)(lambda name, gamma: Candidate(name, gamma, 0).among(dots))

    def held_scores(candidate: Candidate, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        matrix = matrix_of(candidate.kernel, candidate.gamma)
        state = _solve(matrix[np.ix_(seen, seen)], targets[seen], candidate.c)
        return _class_scores(state, matrix[np.ix_(held, seen)] @ state["weights"])

    return held_scores


def fit(values: Matrix, targets: Targets, candidate: Candidate, seed: int) -> State:
    if len(values) > MOST_EXACT:
        state = _approximate(values, targets, candidate, seed)
    else:
        values = values[:]
        matrix = candidate.among((values @ values.T).astype(np.float64))
        state = _solve(matrix, targets, candidate.c)
        support = state["weights"].any(axis=1)
        weights, points = state["weights"][support], values[support]
        if candidate.kernel == "linear":
            state["weights"] = points.T @ weights.astype(np.float32)
        else:
            state |= {"weights": weights, "points": points.astype(np.float16)}
    settings = [KERNELS.index(candidate.kernel), candidate.gamma, candidate.c]
    return state | {"kernel": np.array(settings)}


def scores(state: State, values: np.ndarray) -> np.ndarray:
    kernel, gamma, c = state["kernel"]
    candidate = Candidate(KERNELS[int(kernel)], gamma, c)
    weights = state["weights"].astype(np.float64)
    margins = [
        (candidate.between(block, state["points"]) if "points" in state else block) @ weights
        for block in blocks(values)
    ]
    return _class_scores(state, np.vstack(margins))


def _solve(kernel: np.ndarray, targets: Targets, c: float) -> State:
    """One machine for each pair of classes, as a column of weights on the training clips."""
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(C=c, kernel="precomputed", class_weight="balanced")
        machine.fit(kernel, targets.labels)
    classes, support = machine.classes_, machine.support_
    pairs = list(combinations(range(len(classes)), 2))
    weights = np.zeros((len(kernel), len(pairs)))
    for column, (first, second) in enumerate(pairs):
        for own, row in ((first, second - 1), (second, first)):
            mine = targets.labels[support] == classes[own]
            weights[support[mine], column] = machine.dual_coef_[row, mine]
    sign = -1 if len(classes) == 2 else 1  # scikit-learn flips the two-class case.
    return _machines(sign * weights, sign * machine.intercept_, classes[np.array(pairs)], targets)


def _approximate(values: Matrix, targets: Targets, candidate: Candidate, seed: int) -> State:
    """Each class against the rest by stochastic descent, on Nystroem features if not linear."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import SGDClassifier

    state, projection, clips = {}, None, np.arange(len(values))
    if candidate.kernel != "linear":
        points = values[targets.sample(LANDMARKS, seed)].astype(np.float16)
        mapping = Nystroem(
            candidate.kernel, gamma=candidate.gamma, n_components=len(points), random_state=seed
        ).fit(points.astype(np.float64))
        state["points"], projection = points[mapping.component_indices_], mapping.normalization_.T
        mapped = (mapping.transform(values[rows]).astype(np.float32) for rows in blocks(clips))
        values = np.vstack(list(mapped))
    classes, random = np.unique(targets.labels), np.random.default_rng(seed)
    machine = SGDClassifier(
        alpha=1 / (candidate.c * len(values)),
        class_weight=dict(zip(classes, targets.balancing_weights()[classes], strict=True)),
        average=len(values),
        shuffle=False,
    )
    for _ in range(EPOCHS):
        for rows in blocks(random.permutation(clips)):
            machine.partial_fit(values[rows], targets.labels[rows], classes)
    weights = machine.coef_.T if projection is None else projection @ machine.coef_.T
    sides = [classes[::-1]] if len(classes) == 2 else [[label, -1] for label in classes]
    return state | _machines(weights, machine.intercept_, np.array(sides), targets)


def _machines(weights: np.ndarray, bias: np.ndarray, sides: np.ndarray, targets: Targets) -> State:
    """`sides` holds each machine's positive and negative class; -1 is all the others."""
    count = np.array(len(targets.classes))
    return {"weights": weights, "bias": bias, "sides": sides, "class_count": count}


def _class_scores(state: State, margins: np.ndarray) -> np.ndarray:
    """Each class's worst margin, so a class that wins all its pairs has the highest score."""
    margins = margins + state["bias"]
    worst = np.full((len(margins), int(state["class_count"]) + 1), np.inf)
    for margin, (positive, negative) in zip(margins.T, state["sides"], strict=True):
        worst[:, positive] = np.minimum(worst[:, positive], margin)
        worst[:, negative] = np.minimum(worst[:, negative], -margin)
    return np.where(np.isinf(worst), UNSEEN_CLASS, worst)[:, :-1]
