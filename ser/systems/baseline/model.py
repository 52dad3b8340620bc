"""The baseline: a linear SVM on the concatenated groups."""

import numpy as np

from ser.classifiers import classifier
from ser.core.state import Groups, State, concatenate


def probabilities(state: State, groups: Groups) -> np.ndarray:
    return classifier.probabilities(state, concatenate(groups))
