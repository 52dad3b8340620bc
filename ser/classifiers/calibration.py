"""Temperature scaling: from class scores to probabilities, without changing which is highest."""

from collections.abc import Callable

import numpy as np

from ser.splits.targets import Targets

UNSEEN_CLASS = -1e4
"""The score of a class that a model never trained on."""

CALIBRATION_FOLDS = 3


def softmax(scores: np.ndarray, temperature: float | np.ndarray = 1.0) -> np.ndarray:
    """Prediction calls this, and importing scipy's would add 0.2 s to it."""
    scaled = scores.astype(np.float64) / temperature
    exponentials = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def fit_temperature(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The temperature with the least log loss on scores of clips that the model never saw."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    rows = np.arange(len(labels))
    known = scores > UNSEEN_CLASS
    usable = known[rows, labels]
    if not usable.any():
        return np.array(1.0)
    # As in Platt scaling, one doubtful clip's worth of smoothing keeps a perfect score finite.
    doubt = 1 / (usable.sum() + 1)
    wanted = known * doubt / known.sum(axis=1, keepdims=True)
    wanted[rows, labels] += 1 - doubt
    scores, wanted = scores[usable].astype(np.float64), wanted[usable]

    def loss(exponent: float) -> float:
        return -(wanted * log_softmax(scores / 10**exponent, axis=1)).sum()

    # Rounded to steps of 5%, so that the last digits of the scores do not move the result.
    return np.array(10 ** (round(48 * minimize_scalar(loss, bounds=(-4.25, 2.25)).x) / 48))


def temperature_from_refit(
    targets: Targets, refit_scores: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Calibrate a network, whose scores run high on the speakers it trained on.

    `refit_scores(seen, held)` trains the same model on the `seen` rows and scores the `held` ones.
    """
    for seen, held in targets.inner_folds(CALIBRATION_FOLDS):
        return fit_temperature(refit_scores(seen, held), targets.labels[held])
    return np.array(1.0)
