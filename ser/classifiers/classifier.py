"""Scaling, search and fit of the classifier that ends the baseline and the fusion system."""

from typing import Any

import numpy as np

from ser.classifiers import svm
from ser.classifiers.alternatives import ALTERNATIVES
from ser.classifiers.calibration import softmax
from ser.classifiers.scaling import fit_scaler, scale
from ser.classifiers.search import MOST_SEARCHED, search
from ser.classifiers.settings import SvmSettings
from ser.core.state import State, nested, part
from ser.splits.targets import Targets


def choose(
    values: np.ndarray, targets: Targets, settings: SvmSettings, seed: int
) -> tuple[Any, np.ndarray]:
    sample = targets.sample(MOST_SEARCHED, seed)
    values, targets = _unit(fit_scaler(values), values[sample]), targets[sample]
    if settings.classifier == "svm":
        return svm.choose(values, targets, settings)
    other = ALTERNATIVES[settings.classifier]

    def held_scores(candidate: Any, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
        return other.scores(other.fit(values[seen], targets[seen], candidate, seed), values[held])

    return search(other.candidates(seed), targets, held_scores)


def fit(values: np.ndarray, targets: Targets, kind: str, setting: Any, seed: int) -> State:
    scaler = fit_scaler(values)
    solve = svm.fit if kind == "svm" else ALTERNATIVES[kind].fit
    state = solve(_unit(scaler, values), targets, setting, seed)
    return nested("scaler", scaler) | nested(kind, state)


def scores(state: State, values: np.ndarray) -> np.ndarray:
    kind = next(kind for kind in ("svm", *ALTERNATIVES) if part(state, kind))
    score = svm.scores if kind == "svm" else ALTERNATIVES[kind].scores
    return score(part(state, kind), _unit(part(state, "scaler"), values))


def probabilities(state: State, values: np.ndarray) -> np.ndarray:
    return softmax(scores(state, values), state["temperature"])


def notes(kind: str, clips: int) -> list[str]:
    """What a report must say about how a corpus of this size was fitted."""
    if kind != "svm" or clips <= svm.MOST_EXACT:
        return []
    return [
        f"On training parts of over {svm.MOST_EXACT:,} clips the SVM is approximate: stochastic "
        f"descent, on {svm.LANDMARKS:,} Nystroem features unless its kernel is linear."
    ]


def _unit(scaler: State, values: np.ndarray) -> np.ndarray:
    """Z-scores with a mean squared norm of 1, so one grid of C and gamma suits any width."""
    scaled = scale(scaler, values)
    scaled *= np.float32(values.shape[1] ** -0.5)
    return scaled
