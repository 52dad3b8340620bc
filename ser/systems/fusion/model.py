"""The paper's figure 1, from the extracted features on. A state is nested by stage."""

import numpy as np

from ser.classifiers import classifier
from ser.core.state import State, part
from ser.systems.fusion import unification
from ser.systems.fusion.dense import Dense
from ser.systems.fusion.inputs import Clips


def representation(state: State, clips: Clips) -> np.ndarray:
    """The last hidden layer of the fusion network, which the SVM reads."""
    unified = unification.unify(part(state, "finetune"), clips)
    fusion_network = Dense.of(part(state, "fusion"))
    return fusion_network.transform(unified)


def probabilities(state: State, clips: Clips) -> np.ndarray:
    return classifier.probabilities(part(state, "svm"), representation(state, clips))
