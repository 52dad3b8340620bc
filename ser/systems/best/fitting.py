"""Fitting `best` to one training part, for new speakers or for whole new corpora."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from ser.classifiers import ratings, ridge
from ser.classifiers.calibration import UNSEEN_CLASS, fit_temperature
from ser.core.class_names import matched
from ser.core.state import Copies, State, clean_blocks, nested
from ser.splits.targets import Targets
from ser.systems.best import model
from ser.systems.best.combiner import fit_combiner
from ser.systems.best.weighting import fit_scaling

Start = Mapping[str, Mapping[str, np.ndarray]]
"""Another model's weights, for each of our groups and each of its classes."""

# More clips of the same speakers say less and less about new ones, so the penalty grows with them.
PENALTY_PER_CLIP, PENALTY_RANGE, COMBINER_SHARE = 1 / 1000, (0.4, 4.0), 0.8
# For other corpora, a smoother head does better, and training's speakers say less of the errors.
PENALTY_PER_CLIP_ACROSS, COMBINER_SHARE_ACROSS = 1 / 150, 0.25
REFITS, FEW_CLIPS, MOST_REFITTED = 3, 600, 2000
"""Calibration refits without each third of the speakers or, past `FEW_CLIPS`, without one."""
ONE_REFITS_NOISE = 1.3
"""A third of the speakers can ask for this much more softening by chance."""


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
    state = _fit(copies, rows, targets, corpora, start or {})
    # The weighting saw the labels of every training speaker, so the heads' held-out scores are too
    # good. Whole refits show how much softer the probabilities must be, and the intervals wider.
    if corpora is None:
        sample = targets.sample(MOST_REFITTED, seed=0)
        folds = islice(targets[sample].inner_folds(REFITS), REFITS if len(rows) <= FEW_CLIPS else 1)
        splits = [(sample[seen], sample[held]) for seen, held in folds]
    else:
        masks = [corpora == corpus for corpus in np.unique(corpora)]
        splits = [(np.flatnonzero(~own), np.flatnonzero(own)) for own in masks]
        state["across_corpora"] = np.array(True)
    refits = [_refit(copies, rows, targets, corpora, start or {}, *split) for split in splits]
    if tests := [test for test, _ in refits if test]:
        if corpora is None:
            factor = float(fit_temperature(*map(np.concatenate, zip(*tests, strict=True))))
            factor = max(factor / (ONE_REFITS_NOISE if len(tests) == 1 else 1), 1)
        else:
            factor = float(np.median([fit_temperature(*test) for test in tests]))
        state["temperature"] = np.array(state["temperature"] * factor)
    if refits and targets.ratings.size:
        state["ratings.margin"] *= _widening(np.vstack([errors for _, errors in refits]))
    return state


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


def _refit(
    copies: Copies,
    rows: np.ndarray,
    targets: Targets,
    corpora: np.ndarray | None,
    start: Start,
    seen: np.ndarray,
    held: np.ndarray,
) -> tuple[tuple[np.ndarray, np.ndarray] | None, np.ndarray]:
    """How a model of the `seen` clips does on the `held` ones.

    That is its logits with their labels, if it has classes, and each rating's errors as shares of
    its margin, with NaN where either side lacks the rating.
    """
    names, has = targets.names(), ~np.isnan(targets.ratings[seen]).all(axis=0)
    labels = names[seen] if len(set(names[seen]) - {""}) > 1 else np.full(len(seen), "")
    known = Targets.of(
        labels.tolist(), targets.sessions[seen].tolist(), targets.ratings[seen][:, has]
    )
    errors = np.full((len(held), len(has)), np.nan)
    testable = held[np.isin(names[held], known.classes)]
    if not (len(testable) or has.any()):
        return None, errors
    sources = None if corpora is None else np.unique(corpora[seen], return_inverse=True)[1]
    state = _fit(copies, rows[seen], known, sources, start)
    if has.any():
        rated = np.vstack([model.rated(state, own) for own in clean_blocks(copies, rows[held])])
        errors[:, has] = rated[..., 0] - targets.ratings[held][:, has]
        errors[:, has] /= state["ratings.margin"] + 1e-12
    if not len(testable):
        return None, errors
    blocks = clean_blocks(copies, rows[testable])
    scores = np.vstack([model.head_scores(state, groups) for groups in blocks])
    own = model.discriminant(scores, state["means"], state["total"]) / state["temperature"]
    logits = np.full((len(testable), len(targets.classes)), UNSEEN_CLASS)
    logits[:, [targets.classes.index(name) for name in known.classes]] = own.clip(UNSEEN_CLASS / 2)
    return (logits, targets.labels[testable]), errors


def _widening(errors: np.ndarray) -> np.ndarray:
    """For each rating, how much wider than the refits' own its margin must be. Never narrower."""
    known = [own[~np.isnan(own)] for own in errors.T]
    return np.array([max(ratings.margin_for(own), 1) if len(own) else 1 for own in known])


def _in_our_classes(start: Mapping[str, np.ndarray], classes: list[str]) -> np.ndarray | None:
    """(values, classes) weights that tell the shared classes apart, and say nothing of others."""
    matches = matched(classes, list(start))
    if len(set(matches.values())) < 2:
        return None
    mean = np.mean([start[name] for name in matches.values()], axis=0)
    return np.stack([start.get(matches.get(name, ""), mean) - mean for name in classes], axis=1)
