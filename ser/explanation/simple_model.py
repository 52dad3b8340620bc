"""The learning curve's model: ridge regression on a kernel that all of a fold's fits share."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

PENALTY, MOST_DEVIATIONS = 0.3, 5


def linear_kernel(features: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Of features that are standardised on the training clips. Its diagonal there averages 1."""
    own = features[train]
    scaled = features - own.mean(axis=0)
    scaled /= own.std(axis=0) + np.float32(1e-6)
    scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled)
    kernel = scaled @ scaled.T
    return kernel / max(kernel.diagonal()[train].mean(), np.float32(1e-6)) + 1  # The 1 is the bias.


def ridge_answers(
    kernel: np.ndarray, train: np.ndarray, test: np.ndarray, truths: list[np.ndarray]
) -> np.ndarray:
    """Each target's answers for the test clips: a rating, or the number of a class."""
    system = kernel[np.ix_(train, train)]
    system[np.diag_indices_from(system)] += PENALTY
    factor, across = cho_factor(system, check_finite=False), kernel[np.ix_(test, train)]

    def predict(wanted: np.ndarray) -> np.ndarray:
        mean = wanted.mean(axis=0)
        return across @ cho_solve(factor, (wanted - mean).astype(np.float32)) + mean

    answers = []
    for truth in truths:
        if truth.dtype.kind == "f":
            answers.append(predict(truth[train]))
        else:  # Dividing by each class's size makes all count alike, as in UAR.
            classes, sizes = np.unique(truth[train], return_counts=True)
            answers.append(
                classes[predict((truth[train][:, None] == classes) / sizes).argmax(axis=1)]
            )
    return np.array(answers)
