"""The paper's figure 1, from the extracted features on. A state is nested by stage."""

import numpy as np

from ser.classifiers import classifier
from ser.core.state import Groups, State, part
from ser.systems.fusion import unification
from ser.systems.fusion.dense import Dense


def representation(state: State, groups: Groups) -> np.ndarray:
    """The last hidden layer of the fusion network, which the SVM reads."""
    unified = unification.unify(part(state, "finetune"), groups)
    fusion_network = Dense.of(part(state, "fusion"))
    return fusion_network.transform(unified)


def probabilities(state: State, groups: Groups) -> np.ndarray:
    return classifier.probabilities(part(state, "svm"), representation(state, groups))
