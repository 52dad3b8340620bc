"""From a linear head's scores to ratings with intervals, learnt on speakers that it never heard.

A ridge head shrinks towards the mean, which CCC punishes, and cannot bend: pleasant and unpleasant
speech are both loud. A small kernel regression on its held-out scores mends both.
"""

import numpy as np

from ser.core.state import State
from ser.splits.targets import Targets

COVERAGE = 0.9
LANDMARKS, PENALTY, INNER_FOLDS = 128, 3.0, 24
MOST_STRETCH = 2.0
"""Predictions are stretched to the ratings' own spread, unless they are mostly noise."""
PRODUCT_AXES, PRODUCT_SCALE = 3, 0.5


def standardised(ratings: np.ndarray) -> np.ndarray:
    """Z-scores, which keep their NaN."""
    known = np.ma.masked_invalid(ratings)
    return ((known - known.mean(axis=0)) / (known.std(axis=0) + 1e-12)).filled(np.nan)


def with_products(scaled: np.ndarray) -> np.ndarray:
    """Further outputs for a head: products of ratings tell anger from joy, and both from calm."""
    filled = np.nan_to_num(scaled)
    main = filled @ np.linalg.eigh(filled.T @ filled)[1][:, -PRODUCT_AXES:]
    first, second = np.triu_indices(main.shape[1])
    products = PRODUCT_SCALE * standardised(main[:, first] * main[:, second])
    products[np.isnan(scaled).all(axis=1)] = np.nan
    return np.hstack([scaled, products])


def fit(held_out: np.ndarray, targets: Targets, bends: bool) -> State:
    """`held_out` is (copies, clips, scores), with the clean clips first."""
    clean = held_out[0]
    state = {
        "mean": clean.mean(axis=0),
        "gain": np.array((clean.var(axis=0).sum() + 1e-12) ** -0.5),
    }
    # Clips are in the order of their audio's hash, so the first are a fair sample.
    state["landmarks"] = (clean[: LANDMARKS if bends else 0] - state["mean"]) * state["gain"]
    features = _features(state, clean)
    linear = features.shape[1] - len(state["landmarks"])
    penalty = np.diag([1e-6, *np.ones(linear - 1), *np.full(len(state["landmarks"]), 1e-6)])
    penalty[linear:, linear:] += _nearness(state["landmarks"], state["landmarks"])
    inner = [held for _, held in targets.inner_folds(INNER_FOLDS)]
    fits = [_fit_one(features, true, PENALTY * penalty, inner) for true in targets.ratings.T]
    return state | {key: np.stack([own[key] for own in fits], axis=-1) for key in fits[0]}


def predict(state: State, scores: np.ndarray) -> np.ndarray:
    """(clips, ratings, 3): each value, and the ends of its interval, within training's range."""
    values = (_features(state, scores) @ state["weights"]).clip(state["least"], state["most"])
    ends = (values - state["margin"]).clip(min=state["least"]), values + state["margin"]
    return np.stack([values, ends[0], ends[1].clip(max=state["most"])], axis=-1)


def margin_for(errors: np.ndarray) -> float:
    """The size that a share `COVERAGE` of new errors stays under, as in conformal prediction."""
    share = min(COVERAGE * (1 + 1 / len(errors)), 1)
    return float(np.quantile(np.abs(errors), share, method="higher"))


def _features(state: State, scores: np.ndarray) -> np.ndarray:
    scaled = (scores - state["mean"]) * state["gain"]
    return np.hstack([np.ones((len(scaled), 1)), scaled, _nearness(scaled, state["landmarks"])])


def _nearness(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(axis=1)[:, None] + (landmarks**2).sum(axis=1)
    return np.exp(2 * points @ landmarks.T - squares)


def _fit_one(
    features: np.ndarray, true: np.ndarray, penalty: np.ndarray, inner: list[np.ndarray]
) -> State:
    known = ~np.isnan(true)
    features, filled = features * known[:, None], np.nan_to_num(true)
    gram, moments = features.T @ features + penalty, features.T @ filled
    weights = np.linalg.solve(gram, moments)
    predicted = features @ weights
    for held in inner:
        if known[held].sum() < known.sum():
            own = features[held]
            without = np.linalg.solve(gram - own.T @ own, moments - own.T @ filled[held])
            predicted[held] = own @ without
    true, predicted = true[known], predicted[known]
    stretch = min(true.std() / (predicted.std() + 1e-12), MOST_STRETCH)
    shift, least, most = (1 - stretch) * true.mean(), true.min(), true.max()
    weights = stretch * weights + shift * np.eye(len(weights))[0]
    margin = margin_for((stretch * predicted + shift).clip(least, most) - true)
    return {"weights": weights, "least": least, "most": most, "margin": np.array(margin)}
