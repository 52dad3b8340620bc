"""Speaker adaptation: reading one speaker's unlabelled clips together."""

import math

import numpy as np

from ser.classifiers.calibration import softmax
from ser.core.state import State
from ser.systems.best.model import calibrated, discriminant

ROUNDS = 10
CONCENTRATION = 0.25
"""Of the Dirichlet prior for a speaker who shows only a few emotions."""


def adapted(state: State, scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """The `possible` classes' probabilities for one speaker's clips, less that speaker's offset.

    Subtracting the clips' mean would erase an emotion that all of them share. So the offset is
    the mean distance of the other clips from their likely classes, shrunk when they are few.
    """
    state, others = state | {"means": state["means"][possible]}, len(scores) - 1
    if others < 1:
        return calibrated(state, scores)
    means, between, within = state["means"], state["between"], state["within"]
    gain = between @ np.linalg.inv(between + within / others)
    covariance = within + between - gain @ between
    chances = softmax(discriminant(scores, means, state["total"]))
    for _ in range(ROUNDS):
        residuals = scores - chances @ means
        offsets = (residuals.sum(axis=0) - residuals) / others @ gain.T
        evidence = discriminant(scores - offsets, means, covariance) + np.log(_prior(chances))
        chances = softmax(evidence)
    return softmax(evidence, state["temperature"])


def _prior(chances: np.ndarray) -> np.ndarray:
    """Each clip's class prior: even, or that of the other clips if they show few emotions."""
    (clips, classes), counts = chances.shape, chances.sum(axis=0)
    total = classes * CONCENTRATION
    sparse = sum(math.lgamma(CONCENTRATION + n) - math.lgamma(CONCENTRATION) for n in counts)
    sparse += math.lgamma(total) - math.lgamma(total + clips)
    few = (1 + math.tanh((sparse + clips * math.log(classes)) / 2)) / 2
    return few * (counts - chances + CONCENTRATION) / (clips - 1 + total) + (1 - few) / classes
