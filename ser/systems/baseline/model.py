"""The baseline: a linear SVM on the concatenated groups."""

import numpy as np

from ser.classifiers import classifier
from ser.classifiers.calibration import softmax
from ser.classifiers.settings import LinearSvmSettings, SvmSettings
from ser.core.state import Groups, State, concatenate
from ser.splits.targets import Targets


def fit(groups: Groups, targets: Targets, settings: LinearSvmSettings, seed: int) -> State:
    values = concatenate(groups)
    linear = SvmSettings(c=settings.c, classifier="svm", kernels=("linear",), gamma=())
    choice = classifier.choose(values, targets, linear, seed)
    state = classifier.fit(values, targets, "svm", choice.setting, seed)
    return state | {"temperature": choice.temperature}


def probabilities(state: State, groups: Groups) -> np.ndarray:
    return softmax(classifier.scores(state, concatenate(groups)), state["temperature"])
