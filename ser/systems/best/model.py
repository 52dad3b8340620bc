"""`best`'s prediction: a ridge head on each group, and a discriminant of their scores."""

import numpy as np

from ser.classifiers import ratings, ridge
from ser.classifiers.calibration import softmax
from ser.core.state import Groups, State, concatenate, part


def probabilities(state: State, groups: Groups) -> np.ndarray:
    return calibrated(state, head_scores(state, groups))


def rated(state: State, groups: Groups) -> np.ndarray:
    """(clips, ratings, 3): each value, and the ends of its interval."""
    return ratings.predict(part(state, "ratings"), head_scores(state, groups, "rating_head"))


def head_scores(state: State, groups: Groups, heads: str = "head") -> np.ndarray:
    return concatenate({n: ridge.scores(part(state, f"{heads}.{n}"), v) for n, v in groups.items()})


def calibrated(state: State, scores: np.ndarray) -> np.ndarray:
    """Probabilities with all classes equally likely beforehand, as UAR has it."""
    if not scores.shape[1]:  # A model of ratings alone.
        return scores
    return softmax(discriminant(scores, state["means"], state["total"]), state["temperature"])


def discriminant(scores: np.ndarray, means: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    weights = np.linalg.solve(covariance, means.T)
    return scores @ weights - (means.T * weights).sum(axis=0) / 2


def misfit(state: State, scores: np.ndarray) -> np.ndarray:
    """The squared distance to the nearest class, which is about 1 for a new speaker."""
    if not scores.shape[1]:
        return np.ones(len(scores))
    gaps = scores[:, None] - state["means"]
    distances = (gaps @ np.linalg.inv(state["total"]) * gaps).sum(axis=2)
    return distances.min(axis=1) / max(scores.shape[1] - 1, 1)


def weighted(state: State, groups: Groups) -> np.ndarray:
    """The values as the heads weigh them, about 1 in size. Older bundles record no gain."""
    parts = {}
    for name, values in groups.items():
        head = part(state, f"head.{name}")
        gain = head["gain"] * np.sqrt(values.shape[1]) if "gain" in head else 1
        parts[name] = ((values - head["centre"]) * gain).astype(np.float32)
    return concatenate(parts)
