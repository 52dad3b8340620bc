"""Class-balanced ridge regression, with exact scores for held-out speakers and no refitting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ser.core.state import Matrix, State, blocks
from ser.splits.targets import Targets

CLEAN_SHARE = 0.8
"""Of a clip's weight. Its degraded copies share the rest."""

MOST_TRUST, TRUSTING_CLIPS = 1.5, 10
"""A start is trusted in full beforehand, as firmly as if this many clips had shown it."""

INNER_FOLDS, BLOCK = 24, 256
FEWEST_SHARD_ROWS, MOST_SHARD_ROWS = 2000, 6000
MEMORY = 15 * 10**8
"""Bytes for the largest shard of Whisper's activations, its kernel and its inverse."""


@dataclass(frozen=True)
class Scaling:
    """A value is `(value - centres[source]) * gain`. A new clip's centre is the mean of those."""

    centres: np.ndarray
    sources: np.ndarray
    gain: np.ndarray
    """It makes the kernel's diagonal average 1, so that one penalty suits any width."""


def fit(
    copies: Sequence[Matrix],
    rows: np.ndarray,
    targets: Targets,
    ideal: np.ndarray,
    scaling: Scaling,
    penalty: float,
    start: np.ndarray | None = None,
) -> tuple[State, np.ndarray]:
    """The head, and (copies, clips, outputs) scores from heads fitted without the speaker.

    The training clips are `rows` of each matrix in `copies`, the first of which is clean. A large
    training part is solved in shards whose weights are averaged, which takes linear time.

    `ideal` holds each clip's wanted outputs, with NaN where it has none, and the classes' first.
    `start` holds another head's (values, classes) weights. This head then adds a share of whatever
    it could not learn of that one's scores: as much as helps on the held-out speakers.
    """

    def centred(clips: np.ndarray) -> np.ndarray:
        values = np.empty((len(copies), len(clips), len(scaling.gain)), np.float32)
        for some in (slice(at, at + BLOCK) for at in range(0, len(clips), BLOCK)):
            centres = scaling.centres[scaling.sources[clips[some]]]
            for own, copy in zip(values, copies, strict=True):
                np.subtract(copy[rows[clips[some]]], centres, out=own[some])
        return values

    clips, classes, width = np.arange(len(rows)), len(targets.classes), len(scaling.gain)
    degraded = len(copies) - 1
    shares = [CLEAN_SHARE, *[(1 - CLEAN_SHARE) / degraded] * degraded] if degraded else [1]
    weights = np.outer(shares, targets.clip_weights())
    wanted = ideal = np.tile(ideal, (len(copies), 1, 1))
    if start is not None:
        started = np.hstack([centred(block) @ start for block in blocks(clips, BLOCK)])
        start_bias = -np.average(started[0], axis=0, weights=weights[0])
        wanted = np.dstack([ideal, started + start_bias])

    inner = [held for _, held in targets.inner_folds(INNER_FOLDS)]
    fold_of = np.zeros(len(rows), int)  # 0 is no fold, and the head that saw every clip.
    for fold, held in enumerate(inner, start=1):
        fold_of[held] = fold
    count = shard_count(len(rows) * len(copies), width)
    by_class = np.argsort(targets.labels, kind="stable")
    heads = np.zeros((width + 1, len(inner) + 1, wanted.shape[2]), np.float32)
    for shard in (np.sort(by_class[first::count]) for first in range(count)):
        values = centred(shard)
        values *= scaling.gain
        own = wanted[:, shard], weights[:, shard] * count / penalty, fold_of[shard]
        heads += _solve(values, *own, len(inner)) / count
        del values  # Else two shards would be held at once.
    heads[:-1] *= scaling.gain[:, None, None]

    held_out = np.empty(wanted.shape)
    for fold in np.unique(fold_of):
        for block in blocks(np.flatnonzero(fold_of == fold), BLOCK):
            held_out[:, block] = centred(block) @ heads[:-1, fold] + heads[-1, fold]
    outputs = ideal.shape[2]
    head, scored, trust = heads[:, 0, :outputs].copy(), held_out[..., :outputs], 0.0
    if start is not None:
        unlearnt, errors = (wanted - held_out)[..., outputs:], (ideal - scored)[..., :classes]
        trust = _trust(*(each[:, targets.classed] for each in (unlearnt, errors, weights)))
        head[:, :classes] += trust * (np.vstack([start, start_bias]) - heads[:, 0, outputs:])
        scored[..., :classes] += trust * unlearnt
    state = {"centre": scaling.centres.mean(axis=0), "gain": scaling.gain, "trust": np.array(trust)}
    return state | {"weight": head[:-1], "bias": head[-1]}, scored


def class_outputs(targets: Targets) -> np.ndarray:
    """What a perfect head would score for each clip and class."""
    count = len(targets.classes)
    ideal = np.vstack([np.eye(count) - 1 / max(count, 1), np.full(count, np.nan)])
    return ideal[targets.labels]


def some_outputs(head: State, outputs: slice) -> State:
    return head | {"weight": head["weight"][:, outputs].copy(), "bias": head["bias"][outputs]}


def scores(head: State, values: np.ndarray) -> np.ndarray:
    return (values - head["centre"]).astype(np.float64) @ head["weight"] + head["bias"]


def shard_count(rows: int, width: int) -> int:
    return math.ceil(rows / np.clip(8 * width, FEWEST_SHARD_ROWS, MOST_SHARD_ROWS))


def _trust(unlearnt: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> float:
    """The share of `unlearnt` that best makes up for the held-out `errors`, by least squares."""
    fitted = np.sum(weights * (unlearnt * errors).sum(axis=2))
    fitted /= np.sum(weights * (unlearnt**2).sum(axis=2)) + 1e-12
    clips = weights.shape[1]
    return float(
        np.clip((clips * fitted + TRUSTING_CLIPS) / (clips + TRUSTING_CLIPS), 0, MOST_TRUST)
    )


def _solve(
    values: np.ndarray, wanted: np.ndarray, weights: np.ndarray, fold_of: np.ndarray, folds: int
) -> np.ndarray:
    """(values and bias, 1 + folds, outputs) weights: on all clips, then without each inner fold."""
    fold_of = np.tile(fold_of, len(values))
    values, wanted = values.reshape(len(fold_of), -1), wanted.reshape(len(fold_of), -1)
    kernel = values @ values.T
    kernel += 1  # The bias.
    kernel[np.diag_indices_from(kernel)] += 1 / weights.ravel()
    duals = np.zeros((len(values), folds + 1, wanted.shape[1]), np.float32)
    # Outputs that the same clips have share a solve. With nothing missing, that is all of them.
    patterns, pattern_of = np.unique(~np.isnan(wanted.T), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        rows, outputs = np.flatnonzero(known), np.flatnonzero(pattern_of == number)
        own = kernel if known.all() else kernel[np.ix_(rows, rows)]
        solved = _duals(own, wanted[np.ix_(rows, outputs)].astype(np.float32), fold_of[rows], folds)
        duals[np.ix_(rows, np.arange(folds + 1), outputs)] = solved
    joined = duals.reshape(len(values), -1)
    return np.vstack([values.T @ joined, joined.sum(axis=0)]).reshape(-1, *duals.shape[1:])


def _duals(kernel: np.ndarray, wanted: np.ndarray, fold_of: np.ndarray, folds: int) -> np.ndarray:
    from scipy import linalg  # Prediction imports this file, and has no scipy.

    factor = linalg.cholesky(kernel.T, lower=True, check_finite=False)
    inverse = linalg.lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    inverse += np.triu(inverse, 1).T
    dual = inverse @ wanted
    duals = [dual]
    for fold in range(1, folds + 1):
        held = fold_of == fold
        rows = inverse[held]
        duals.append(dual - rows.T @ np.linalg.solve(rows[:, held], dual[held]))
    return np.stack(duals, axis=1)
