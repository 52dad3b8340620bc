"""The baseline's prediction, from the concatenated groups."""

import numpy as np

from ser.classifiers import classifier, ratings
from ser.classifiers.scaling import scale
from ser.core.state import Groups, State, concatenate, part


def probabilities(state: State, groups: Groups) -> np.ndarray:
    values = concatenate(groups)
    return classifier.probabilities(state, values) if "temperature" in state else values[:, :0]


def rated(state: State, groups: Groups) -> np.ndarray:
    """(clips, ratings, 3): each value, and the ends of its interval."""
    scaled = scale(part(state, "rating_head"), concatenate(groups)).astype(np.float64)
    scores = scaled @ state["rating_head.weight"] + state["rating_head.bias"]
    return ratings.predict(part(state, "ratings"), scores)
