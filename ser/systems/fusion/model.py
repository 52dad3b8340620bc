"""The classifier that ends the fusion system, and the whole system's probabilities."""

import numpy as np

from ser.classifiers import classifier
from ser.classifiers.calibration import softmax
from ser.core.state import Groups, State, part
from ser.systems.fusion import networks


def scores(state: State, groups: Groups) -> np.ndarray:
    """`state` nests what the `finetune`, `fusion` and `svm` stages fitted."""
    representation = networks.represent(part(state, "finetune"), part(state, "fusion"), groups)
    return classifier.scores(part(state, "svm"), representation)


def probabilities(state: State, groups: Groups) -> np.ndarray:
    return softmax(scores(state, groups), state["svm.temperature"])
