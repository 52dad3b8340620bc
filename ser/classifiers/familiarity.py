"""Telling when a clip is unlike the training clips, and softening its probabilities for that.

New speakers of the training corpus lie close to its first principal components, also on a telephone
line. Clips from another source leave more outside them.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ser.core.state import Clip, Groups, State, blocks, part
from ser.splits.targets import Targets

COMPONENTS, MOST_COLUMNS, MOST_ROWS, INNER_FOLDS = 32, 3072, 6000, 3
LEAST_SPREAD = 0.4
UNFAMILIAR = 1.4
"""Past this unfamiliarity a result is marked. One more, and it is softened in full."""
SOFTENING = 4.0


def fit(
    copies: Sequence[np.ndarray], rows: np.ndarray, targets: Targets, columns: Sequence[int] = ()
) -> State:
    """For one group, whose training clips are `rows` of each of `copies`. Empty with too few."""
    used = np.array(columns or range(copies[0].shape[1]))
    used = used[:: -(-len(used) // MOST_COLUMNS)]
    sample = targets.sample(MOST_ROWS // len(copies), seed=0)
    chosen = blocks(rows[sample], 256)
    values = np.stack([np.vstack([copy[some].take(used, 1) for some in chosen]) for copy in copies])
    held_out = [
        _residual(_subspace(np.concatenate(values[:, seen])), np.concatenate(values[:, held]))
        for seen, held in targets[sample].inner_folds(INNER_FOLDS)
    ]
    if not held_out:
        return {}
    usual, high = np.quantile(np.concatenate(held_out), [0.5, 0.9])
    levels = {"usual": np.array(usual), "spread": np.array(max(high - usual, LEAST_SPREAD))}
    return _subspace(np.concatenate(values)) | levels | {"columns": used.astype(np.int32)}


def unfamiliarity(state: State, groups: Groups) -> np.ndarray:
    """For each clip, the most of any group. It is 0 for a usual new speaker, or with no state."""
    found = [np.zeros(len(next(iter(groups.values()))))]
    for name, values in groups.items():
        if own := part(state, name):
            residual = [_residual(own, block[:, own["columns"]]) for block in blocks(values)]
            found.append((np.concatenate(residual) - own["usual"]) / own["spread"])
    return reduce(np.maximum, found)


def softening(unfamiliar: np.ndarray, misfit: np.ndarray | float = 1.0) -> np.ndarray:
    """A further temperature. `misfit` is 1 for scores as near a class as a new speaker's are."""
    return 1 + SOFTENING * np.clip(unfamiliar - UNFAMILIAR, 0, 1) ** 2 * misfit


def tempered(probabilities: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    flatter = probabilities ** (1 / np.expand_dims(temperature, -1))
    return flatter / flatter.sum(axis=-1, keepdims=True)


def pooled(clip: Clip) -> Clip:
    """A vector for each group. Frames give their mean and their deviation."""
    return {
        name: values if values.ndim == 1 else np.r_[values.mean(axis=0), values.std(axis=0)]
        for name, values in clip.items()
    }


def _subspace(values: np.ndarray) -> State:
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    # Dead units stay quiet, and a constant column is not divided by zero.
    floor = 0.05 * np.median(deviation) or deviation.mean() or 1
    gain = 1 / (deviation + floor)
    scaled = (values - mean) * gain
    count = max(1, min(COMPONENTS, min(scaled.shape) // 4))
    # Power iterations. Three give the subspace well enough, at a fraction of a full PCA's time.
    axes = np.random.default_rng(0).standard_normal((scaled.shape[1], count)).astype(np.float32)
    for _ in range(3):
        axes = np.linalg.qr(scaled.T @ (scaled @ axes))[0]
    return {"mean": mean, "gain": gain, "axes": axes}


def _residual(space: State, values: np.ndarray) -> np.ndarray:
    """The logarithm of the mean square that lies outside the subspace."""
    scaled = ((values - space["mean"]) * space["gain"]).astype(np.float64)
    outside = scaled - scaled @ space["axes"] @ space["axes"].T
    return np.log(np.mean(outside**2, axis=1) + 1e-12)
