"""A support vector machine whose whole search shares one matrix of dot products."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ser.classifiers.calibration import UNSEEN_CLASS
from ser.classifiers.search import Choice, search
from ser.core.state import State, blocks
from ser.splits.targets import Targets

KERNELS = ("linear", "rbf", "poly")
MOST_EXACT = 6000
"""Past this many training clips, a solver that takes linear time replaces the exact one."""

LANDMARKS = 1024


@dataclass(frozen=True)
class Candidate:
    kernel: str
    gamma: float
    c: float

    def apply(self, dots: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The kernel, from the dot products and the squared norms of both sides."""
        if self.kernel == "rbf":
            return np.exp(-self.gamma * np.maximum(left[:, None] + right - 2 * dots, 0))
        return (self.gamma * dots + 1) ** 3 if self.kernel == "poly" else dots

    def between(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = left.astype(np.float64), right.astype(np.float64)
        return self.apply(left @ right.T, (left**2).sum(axis=1), (right**2).sum(axis=1))


def grid(kernels: Sequence[str], gammas: Sequence[float], cs: Sequence[float]) -> list[Candidate]:
    return [
        Candidate(kernel, gamma, c)
        for kernel in kernels
        for gamma in ([0.0] if kernel == "linear" else gammas)
        for c in cs
    ]


def choose(
    values: np.ndarray, targets: Targets, candidates: Sequence[Candidate]
) -> Choice[Candidate]:
    dots = _dots(values)
    norms = dots.diagonal()
    latest: dict[tuple[str, float], np.ndarray] = {}

    def held_scores(candidate: Candidate, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        key = candidate.kernel, candidate.gamma
        if key not in latest:
            latest.clear()
            latest[key] = candidate.apply(dots, norms, norms)
        kernel = latest[key]
        state = _solve(kernel[np.ix_(seen, seen)], targets[seen], candidate.c)
        return _class_scores(state, kernel[np.ix_(held, seen)] @ state["weights"])

    return search(candidates, targets, held_scores)


def fit(values: np.ndarray, targets: Targets, candidate: Candidate, seed: int) -> State:
    if len(values) > MOST_EXACT:
        state = _fit_approximate(values, targets, candidate, seed)
    else:
        dots = _dots(values)
        state = _solve(
            candidate.apply(dots, dots.diagonal(), dots.diagonal()), targets, candidate.c
        )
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


def _dots(values: np.ndarray) -> np.ndarray:
    return (values @ values.T).astype(np.float64)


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


def _fit_approximate(
    values: np.ndarray, targets: Targets, candidate: Candidate, seed: int
) -> State:
    """Each class against the rest by stochastic descent, on Nystroem features if not linear."""
    from sklearn.linear_model import SGDClassifier

    state, projection = {}, None
    if candidate.kernel != "linear":
        points = state["points"] = values[targets.sample(LANDMARKS, seed)].astype(np.float16)
        strengths, directions = np.linalg.eigh(candidate.between(points, points))
        kept = strengths > 1e-8 * strengths.max()
        projection = directions[:, kept] / np.sqrt(strengths[kept])
        mapped = (candidate.between(block, points) @ projection for block in blocks(values))
        values = np.vstack([block.astype(np.float32) for block in mapped])
    machine = SGDClassifier(
        alpha=1 / (candidate.c * len(values)),
        class_weight="balanced",
        average=len(values),
        max_iter=5,
        tol=None,
        random_state=seed,
    ).fit(values, targets.labels)
    weights = machine.coef_.T if projection is None else projection @ machine.coef_.T
    classes = machine.classes_
    sides = [classes[::-1]] if len(classes) == 2 else [[label, -1] for label in classes]
    return state | _machines(weights, machine.intercept_, np.array(sides), targets)


def _machines(weights: np.ndarray, bias: np.ndarray, sides: np.ndarray, targets: Targets) -> State:
    """`sides` holds each machine's positive and negative class; -1 is all the others."""
    return {
        "weights": weights,
        "bias": bias,
        "sides": sides,
        "class_count": np.array(len(targets.classes)),
    }


def _class_scores(state: State, margins: np.ndarray) -> np.ndarray:
    """Each class's worst margin, so a class that wins all its pairs has the highest score."""
    margins = margins + state["bias"]
    worst = np.full((len(margins), int(state["class_count"]) + 1), np.inf)
    for margin, (positive, negative) in zip(margins.T, state["sides"], strict=True):
        worst[:, positive] = np.minimum(worst[:, positive], margin)
        worst[:, negative] = np.minimum(worst[:, negative], -margin)
    return np.where(np.isinf(worst), UNSEEN_CLASS, worst)[:, :-1]
