"""The classifiers that the fusion paper sets against its SVM, each stored as plain arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ser.classifiers.calibration import UNSEEN_CLASS
from ser.core.state import State, blocks
from ser.splits.targets import Targets

FOREST_DRAWS = 3
LEAST_VOTE = 0.01


class Alternative(NamedTuple):
    candidates: Callable[[int], list[Any]]
    fit: Callable[[np.ndarray, Targets, Any, int], State]
    scores: Callable[[State, np.ndarray], np.ndarray]


def _fit_neighbours(values: np.ndarray, targets: Targets, count: int, seed: int) -> State:
    votes = np.eye(len(targets.classes), dtype=np.float16)[targets.labels]
    count = min(count, len(values))
    return {"points": values.astype(np.float16), "votes": votes, "count": np.array(count)}


def _neighbour_scores(state: State, values: np.ndarray) -> np.ndarray:
    from sklearn.neighbors import KNeighborsRegressor

    if not len(values):
        return np.zeros((0, state["votes"].shape[1]))
    model = KNeighborsRegressor(int(state["count"]), weights="distance", algorithm="brute")
    model.fit(state["points"].astype(float), state["votes"].astype(float))
    return np.log(model.predict(values.astype(float)) + LEAST_VOTE)


def _fit_logistic(values: np.ndarray, targets: Targets, c: float, seed: int) -> State:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(alpha=1 / c, class_weight="balanced", max_iter=500)
    model.fit(values, targets.labels)
    weights = np.zeros((values.shape[1], len(targets.classes)))
    bias = np.full(len(targets.classes), UNSEEN_CLASS)
    bias[model.classes_] = 0
    scored = model.classes_[-len(model.coef_) :]  # With two classes, the first scores zero.
    weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
    return {"weights": weights, "bias": bias}


def _logistic_scores(state: State, values: np.ndarray) -> np.ndarray:
    return values @ state["weights"] + state["bias"]


def _forest_candidates(seed: int) -> list[tuple[int, int]]:
    """A sample of the paper's grid: 50 to 900 trees, 2 to 18 deep."""
    draws = np.random.default_rng(seed).integers([1, 2], 19, (FOREST_DRAWS, 2))
    return [(50 * fifties, depth) for fifties, depth in draws.tolist()]


def _fit_forest(values: np.ndarray, targets: Targets, size: tuple[int, int], seed: int) -> State:
    from sklearn.ensemble import RandomForestClassifier

    count, depth = size
    forest = RandomForestClassifier(
        count, max_depth=depth, class_weight="balanced", random_state=seed
    ).fit(values, targets.labels)
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])
    children = []
    for root, tree in zip(roots, trees, strict=False):
        both = np.stack([tree.children_left, tree.children_right], axis=1)
        # A leaf is its own child, so that all trees can descend in step.
        children.append(root + np.where(both < 0, np.arange(tree.node_count)[:, None], both))
    shares = np.zeros((roots[-1], len(targets.classes)), np.float32)
    shares[:, forest.classes_] = np.vstack([tree.value[:, 0] for tree in trees])
    return {
        "roots": roots[:-1],
        "children": np.vstack(children).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": shares,
        "depth": np.array(depth),
    }


def _forest_scores(state: State, values: np.ndarray) -> np.ndarray:
    """scikit-learn can restore a forest only from a pickle, which no bundle holds."""
    shares = []
    for block in blocks(values):
        nodes = np.tile(state["roots"], (len(block), 1))
        for _ in range(int(state["depth"])):
            tested = np.take_along_axis(block, state["feature"][nodes], axis=1)
            nodes = state["children"][nodes, (tested > state["threshold"][nodes]).astype(int)]
        shares.append(state["shares"][nodes].mean(axis=1, dtype=np.float64))
    return np.log(np.vstack(shares) + LEAST_VOTE)


ALTERNATIVES = {
    "knn": Alternative(lambda seed: [5, 9, 15, 3, 1], _fit_neighbours, _neighbour_scores),
    "logistic": Alternative(lambda seed: [10, 100, 1, 0.1], _fit_logistic, _logistic_scores),
    "forest": Alternative(_forest_candidates, _fit_forest, _forest_scores),
}
