"""Fitting `best` to one training part, for new speakers or for whole new corpora."""

from collections.abc import Mapping

import numpy as np

from ser.classifiers import ratings, ridge
from ser.core.class_names import matched
from ser.core.state import Copies, State, clean_blocks, nested
from ser.splits.targets import Targets
from ser.systems.best.combiner import fit_combiner
from ser.systems.best.refits import Refits
from ser.systems.best.weighting import fit_scaling

Start = Mapping[str, Mapping[str, np.ndarray]]
"""Another model's weights, for each of our groups and each of its classes."""

# More clips of the same speakers say less and less about new ones, so the penalty grows with them.
PENALTY_PER_CLIP, PENALTY_RANGE, COMBINER_SHARE = 1 / 1000, (0.4, 4.0), 0.8
# For other corpora, a smoother head does better, and training's speakers say less of the errors.
PENALTY_PER_CLIP_ACROSS, COMBINER_SHARE_ACROSS = 1 / 150, 0.25


def fit(
    copies: Copies,
    rows: np.ndarray,
    targets: Targets,
    corpora: np.ndarray | None = None,
    start: Start | None = None,
) -> State:
    """The training clips are `rows` of each group's clean matrix, and of its degraded ones.

    With `corpora`, which numbers each clip's, the model is for other corpora than those.
    """

    def fit_on(seen: np.ndarray, known: Targets) -> State:
        sources = None if corpora is None else np.unique(corpora[seen], return_inverse=True)[1]
        return _fit(copies, rows[seen], known, sources, start or {})

    state = _fit(copies, rows, targets, corpora, start or {})
    refits = Refits(fit_on, lambda held: clean_blocks(copies, rows[held]), targets, corpora)
    if targets.classes:
        state["temperature"] = np.array(state["temperature"] * refits.softening())
    if targets.ratings.size:
        state["ratings.margin"] *= refits.widening()
    return state if corpora is None else state | {"across_corpora": np.array(True)}


def _fit(
    copies: Copies, rows: np.ndarray, targets: Targets, corpora: np.ndarray | None, start: Start
) -> State:
    penalty, share = np.clip(PENALTY_PER_CLIP * len(rows), *PENALTY_RANGE), COMBINER_SHARE
    if corpora is not None:
        penalty, share = max(1, PENALTY_PER_CLIP_ACROSS * len(rows)), COMBINER_SHARE_ACROSS
    count, is_rated = len(targets.classes), bool(targets.ratings.size)
    ideal = ridge.class_outputs(targets)
    if is_rated:
        ideal = np.hstack([ideal, ratings.with_products(ratings.standardised(targets.ratings))])
    state: State = {}
    held_out = []
    for name in sorted(copies):
        scaling = fit_scaling(copies[name], rows, targets, corpora)
        weights = _in_our_classes(start.get(name, {}), targets.classes)
        head, scores = ridge.fit(copies[name], rows, targets, ideal, scaling, penalty, weights)
        state |= nested(f"head.{name}", ridge.some_outputs(head, slice(count)))
        if is_rated:
            state |= nested(f"rating_head.{name}", ridge.some_outputs(head, slice(count, None)))
        held_out.append(scores)
    if is_rated:
        scores = np.dstack([own[..., count:] for own in held_out])
        state |= nested("ratings", ratings.fit(scores, targets, bends=True))
    if count:
        scores = np.dstack([own[:, targets.classed, :count] for own in held_out])
        state |= fit_combiner(scores, targets[targets.classed], share)
    return state


def _in_our_classes(start: Mapping[str, np.ndarray], classes: list[str]) -> np.ndarray | None:
    """(values, classes) weights that tell the shared classes apart, and say nothing of others."""
    matches = matched(classes, list(start))
    if len(set(matches.values())) < 2:
        return None
    mean = np.mean([start[name] for name in matches.values()], axis=0)
    return np.stack([start.get(matches.get(name, ""), mean) - mean for name in classes], axis=1)
