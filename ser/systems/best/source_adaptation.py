"""Adapting to a new source of recordings, whose clips share one offset whoever speaks."""

from itertools import product

import numpy as np

from ser.classifiers.calibration import softmax
from ser.core.state import State
from ser.systems.best.model import calibrated

FEWEST_CLIPS = 5
# In units in which a held-out speaker's scores vary by 1:
OFFSET_VARIANCE = 0.4
NOISES = (0.55, 0.8, 1.15)
"""Guesses at how the source's clips vary around their class."""
REACHES = (0.5, 0.75, 1.1)
"""Guesses at how far its classes stand apart, beside training's."""
EVEN_PRIOR, MAJORITY_PRIORS = 0.35, {0.8: 0.5, 0.97: 0.15}
"""How likely it is beforehand that the classes are even, or that one has this share."""
MOST_EVIDENCE = 60
"""Clips of one source are not independent, so they never count for more than this many."""
LOPSIDED_SHARE = 0.25
"""Where one class rules, it may be the wrong one, so the plain probabilities keep the rest."""

NEIGHBOUR_WEIGHT, HALF_WEIGHT_CLIPS, ROUNDS, MOST_NEIGHBOURS = 10.0, 50, 5, 1500
TEMPERATURES = (1.3, 3.5)
"""Without neighbours and with their full weight. They share their errors, so they overstate."""


def adapted(
    state: State, scores: np.ndarray, values: np.ndarray, possible: np.ndarray
) -> np.ndarray:
    """The `possible` classes' probabilities, from the clips' head scores and weighted values."""
    state = state | {"means": state["means"][possible]}
    if len(scores) < FEWEST_CLIPS:
        return calibrated(state, scores)
    whitening = np.linalg.inv(np.linalg.cholesky(state["total"])).T
    chances, even = _without_offset(scores @ whitening, state["means"] @ whitening)
    count, order = -(-len(scores) // MOST_NEIGHBOURS), np.argsort(scores[:, 0], kind="stable")
    size = len(scores) / count
    weight = even * size / (size + HALF_WEIGHT_CLIPS)
    for shard in (order[first::count] for first in range(count)):
        chances[shard] = _with_neighbours(chances[shard], values[shard], NEIGHBOUR_WEIGHT * weight)
    chances = softmax(np.log(chances + 1e-12), np.interp(weight, (0, 1), TEMPERATURES))
    share = np.interp(even, (0, 1), (LOPSIDED_SHARE, 1))
    return share * chances + (1 - share) * calibrated(state, scores)


def _without_offset(scores: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, float]:
    """The probabilities, and how likely it is that the classes are even.

    Subtracting the clips' mean would erase an emotion that most of them share. So each guess at the
    mix of classes gives its own offset, and counts by how well the clips then fit.
    """
    (clips, width), classes = scores.shape, len(means)
    # A few clips look lopsided by chance, so they need more proof.
    mixes = [(np.full(classes, 1 / classes), EVEN_PRIOR + 5 * (5 / (clips + 5)) ** 2)]
    for (share, prior), major in product(MAJORITY_PRIORS.items(), np.eye(classes, dtype=bool)):
        mixes.append((np.where(major, share, (1 - share) / (classes - 1)), prior / classes))
    guesses = list(product(mixes, REACHES, NOISES))

    def under(mix: np.ndarray, reach: float, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's log likelihoods, and the offset."""
        centre = reach * mix @ means
        apart = reach * means - centre
        sampling = (noise * np.eye(width) + (apart.T * mix) @ apart) / clips
        shrinking = OFFSET_VARIANCE * np.linalg.inv(sampling + OFFSET_VARIANCE * np.eye(width))
        offset = shrinking @ (scores.mean(axis=0) - centre)
        moved = reach * means + offset
        return (scores @ moved.T - (moved**2).sum(axis=1) / 2) / noise + np.log(mix), offset

    evidence, energy = [], (scores**2).sum()
    for (mix, prior), reach, noise in guesses:
        logits, offset = under(mix, reach, noise)
        fit = np.logaddexp.reduce(logits, axis=1).sum()
        fit -= (energy / noise + clips * (width - 1) * np.log(noise)) / 2
        fit *= MOST_EVIDENCE / (clips + MOST_EVIDENCE)
        evidence.append(fit + np.log(prior) - offset @ offset / OFFSET_VARIANCE / 2)
    weights = softmax(np.array([evidence]))[0]
    chances = np.zeros((clips, classes))
    for weight, ((mix, _), reach, noise) in zip(weights, guesses, strict=True):
        chances += weight * softmax(under(mix, reach, noise)[0])
    return chances, float(weights[: len(REACHES) * len(NOISES)].sum())


def _with_neighbours(chances: np.ndarray, values: np.ndarray, weight: float) -> np.ndarray:
    """Add what a ridge head, fitted to the other clips' probabilities, says of each clip."""
    values = values - values.mean(axis=0)
    kernel, clips = (values @ values.T).astype(np.float64), len(values)
    kernel *= clips / (kernel.trace() + 1e-20)
    inverse = np.linalg.inv(kernel + 1 + (0.003 * clips + 0.5) * np.eye(clips))
    logits = np.log(chances + 1e-9)
    for _ in range(ROUNDS):
        centred = chances - chances.mean(axis=0)
        left_out = centred - inverse @ centred / inverse.diagonal()[:, None]
        chances = softmax(logits + weight * left_out)
    return chances
