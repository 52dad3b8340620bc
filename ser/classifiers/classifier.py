"""Scaling, search and fit of the classifier that ends the baseline and the fusion system."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ser.classifiers import svm
from ser.classifiers.alternatives import ALTERNATIVES
from ser.classifiers.calibration import fit_temperature, softmax
from ser.classifiers.scaling import fit_scaler, scale
from ser.classifiers.settings import SvmSettings
from ser.core.state import Lazy, Matrix, State, nested, part
from ser.splits.targets import Targets

Choice = tuple[Any, np.ndarray]
"""A setting, and a temperature that suits only features that were not fitted to the labels."""
Scaling = Callable[[Matrix], State]
INNER_FOLDS = 3
MOST_SEARCHED = 2000
"""A search on a larger training part scores a sample of this many clips."""


def search(
    values: Matrix,
    targets: Targets,
    settings: SvmSettings,
    seed: int,
    scaling: Scaling = fit_scaler,
) -> Choice:
    """The first setting with the highest UAR on speaker-disjoint folds inside the training part."""
    sample = targets.sample(MOST_SEARCHED, seed)
    values, targets = values[sample], targets[sample]
    scaled = _unit(scaling(values), values)
    if settings.classifier == "svm":
        candidates, held_scores = svm.grid(settings), svm.held_scorer(scaled, targets)
    else:
        draw, solve, score = ALTERNATIVES[settings.classifier]
        candidates = draw(seed)

        def held_scores(setting: Any, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
            return score(solve(scaled[seen], targets[seen], setting, seed), scaled[held])

    if not (folds := list(targets.inner_folds(INNER_FOLDS))):
        return candidates[0], np.array(1.0)
    held = targets[np.concatenate([rows for _, rows in folds])]
    weights, results = held.balancing_weights()[held.labels], []
    for candidate in candidates:
        scores = np.vstack([held_scores(candidate, *fold) for fold in folds])
        correct = scores.argmax(axis=1) == held.labels
        results.append((round(weights @ correct, 6), candidate, scores))
        if correct.all():
            break
    _, chosen, scores = max(results, key=lambda result: result[0])
    return chosen, fit_temperature(scores, held.labels)


def fit(
    values: Matrix,
    targets: Targets,
    kind: str,
    setting: Any,
    seed: int,
    scaling: Scaling = fit_scaler,
) -> State:
    scaler = scaling(values)
    scaled = Lazy(lambda rows: _unit(scaler, values[rows]), values.shape)
    if kind == "svm":
        state = svm.fit(scaled, targets, setting, seed)
    else:
        state = ALTERNATIVES[kind].fit(scaled[:], targets, setting, seed)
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
