"""Class-balanced ridge regression, with exact scores for held-out speakers and no refitting."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch

from ser.compute.device import tensor
from ser.core.state import State, blocks
from ser.splits.targets import Targets

PENALTY = 0.3
"""On a kernel whose diagonal averages 1, so it suits any width."""

SCALE_FLOOR = 0.05
"""Added to each value's scale, as a share of the typical one, so that dead units stay quiet."""

INNER_FOLDS = 24
FEWEST_SHARD_ROWS, MOST_SHARD_ROWS = 2000, 6000
MEMORY = 2 * 10**9
"""Bytes for the largest shard of Whisper's activations, its kernel and its inverse."""


def fit(
    copies: Sequence[np.ndarray], rows: np.ndarray, targets: Targets
) -> tuple[State, np.ndarray]:
    """The head, and (copies, clips, classes) scores from heads that never heard the speaker.

    The training clips are `rows` of each matrix in `copies`, the first of which is clean. A large
    training part is solved in shards whose weights are averaged, which takes linear time.
    """
    centre, gain = _scaling(copies, rows)
    inner = [held for _, held in targets.inner_folds(INNER_FOLDS)]
    fold_of = np.zeros(len(rows), int)  # 0 is no fold, and the head that saw every clip.
    for fold, held in enumerate(inner, start=1):
        fold_of[held] = fold
    count = shard_count(len(rows) * len(copies), len(centre))
    by_class = np.argsort(targets.labels, kind="stable")
    weights = np.zeros((len(centre) + 1, len(inner) + 1, len(targets.classes)), np.float32)
    for shard in (np.sort(by_class[first::count]) for first in range(count)):
        values = np.ones((len(copies), len(shard), len(centre) + 1), np.float32)
        for scaled, copy in zip(values, copies, strict=True):
            scaled[:, :-1] = (copy[rows[shard]] - centre) * gain
        weights += (
            _solve(values, targets[shard], fold_of[shard], len(inner), PENALTY / count) / count
        )

    def head(fold: int) -> State:
        weight = weights[:-1, fold] * gain[:, None]
        return {"centre": centre, "weight": weight, "bias": weights[-1, fold]}

    held_out = np.empty((len(copies), len(rows), len(targets.classes)))
    for fold in np.unique(fold_of):
        for block in blocks(np.flatnonzero(fold_of == fold)):
            held_out[:, block] = [scores(head(fold), copy[rows[block]]) for copy in copies]
    return head(0), held_out


def scores(head: State, values: np.ndarray) -> np.ndarray:
    return (values - head["centre"]).astype(np.float64) @ head["weight"] + head["bias"]


def shard_count(rows: int, width: int) -> int:
    return math.ceil(rows / np.clip(8 * width, FEWEST_SHARD_ROWS, MOST_SHARD_ROWS))


def _scaling(copies: Sequence[np.ndarray], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide each value by how far degrading a clip moves it, so the steady ones count most."""

    def mean(of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        sums = [of(block).sum(axis=0, dtype=np.float64) for block in blocks(rows, 256)]
        return (np.sum(sums, axis=0) / len(rows)).astype(np.float32)

    clean, degraded = copies[0], copies[1:]
    centre = mean(lambda block: clean[block])
    variance = moved = mean(lambda block: (clean[block] - centre) ** 2)
    if degraded:
        moved = mean(lambda b: np.mean([(copy[b] - clean[b]) ** 2 for copy in degraded], axis=0))
    gain = 1 / (np.sqrt(moved) + SCALE_FLOOR * np.sqrt(np.median(moved)) + 1e-12)
    return centre, gain / (np.linalg.norm(np.sqrt(variance) * gain) + 1e-12)


def _solve(
    values: np.ndarray, targets: Targets, fold_of: np.ndarray, folds: int, penalty: float
) -> np.ndarray:
    """(values, 1 + folds, classes) weights: on all clips, then without each inner fold."""
    copies, classes = len(values), len(targets.classes)
    values = values.reshape(-1, values.shape[-1])
    labels, fold_of = np.tile(targets.labels, copies), np.tile(fold_of, copies)
    kernel = tensor(values @ values.T)
    # A clip's copies share its weight.
    kernel.diagonal().add_(tensor(penalty * copies / targets.balancing_weights()[labels]))
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel))
    dual = inverse @ tensor(np.eye(classes)[labels] - 1 / classes)
    duals = [dual]
    for fold in range(1, folds + 1):
        held = torch.from_numpy(fold_of == fold).to(dual.device)
        rows = inverse[held]
        duals.append(dual - rows.T @ torch.linalg.solve(rows[:, held], dual[held]))
    return (values.T @ torch.cat(duals, dim=1).cpu().numpy()).reshape(-1, folds + 1, classes)
