"""Fitting `best` to one training part, for new speakers or for whole new corpora."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from ser.classifiers import ridge
from ser.classifiers.calibration import UNSEEN_CLASS, fit_temperature
from ser.core.class_names import matched
from ser.core.state import State, blocks, nested
from ser.splits.targets import Targets
from ser.systems.best.combiner import fit_combiner
from ser.systems.best.model import discriminant, head_scores
from ser.systems.best.weighting import fit_scaling

Copies = Mapping[str, Sequence[np.ndarray]]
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
    left_out = partial(_left_out, copies, rows, targets, corpora, start or {})
    # The weighting saw the labels of every training speaker, so the heads' held-out scores are too
    # good. Whole refits show how much softer the probabilities must be.
    if corpora is None:
        sample = targets.sample(MOST_REFITTED, seed=0)
        folds = islice(targets[sample].inner_folds(REFITS), REFITS if len(rows) <= FEW_CLIPS else 1)
        tests = [test for seen, held in folds if (test := left_out(sample[seen], sample[held]))]
        if tests:
            chance = ONE_REFITS_NOISE if len(tests) == 1 else 1
            factor = fit_temperature(*map(np.concatenate, zip(*tests, strict=True)))
            state["temperature"] = np.array(state["temperature"] * max(factor / chance, 1))
        return state
    masks = [corpora == corpus for corpus in np.unique(corpora)]
    tests = [test for own in masks if (test := left_out(*map(np.flatnonzero, (~own, own))))]
    factors = [float(fit_temperature(*test)) for test in tests] or [1.0]
    state["temperature"] = np.array(state["temperature"] * np.median(factors))
    return state | {"across_corpora": np.array(True)}


def _fit(
    copies: Copies, rows: np.ndarray, targets: Targets, corpora: np.ndarray | None, start: Start
) -> State:
    penalty, share = np.clip(PENALTY_PER_CLIP * len(rows), *PENALTY_RANGE), COMBINER_SHARE
    if corpora is not None:
        penalty, share = max(1, PENALTY_PER_CLIP_ACROSS * len(rows)), COMBINER_SHARE_ACROSS
    state: State = {}
    held_out = []
    for name in sorted(copies):
        scaling = fit_scaling(copies[name], rows, targets, corpora)
        weights = _in_our_classes(start.get(name, {}), targets.classes)
        head, scores = ridge.fit(copies[name], rows, targets, scaling, penalty, weights)
        state |= nested(f"head.{name}", head)
        held_out.append(scores)
    return state | fit_combiner(np.dstack(held_out), targets, share)


def _left_out(
    copies: Copies,
    rows: np.ndarray,
    targets: Targets,
    corpora: np.ndarray | None,
    start: Start,
    seen: np.ndarray,
    held: np.ndarray,
) -> tuple[np.ndarray, np.ndarray] | None:
    """The logits that a model of the `seen` clips gives the `held` ones, and their labels."""
    names = np.take(targets.classes, targets.labels)
    known = Targets.of(names[seen].tolist(), targets.sessions[seen].tolist())
    held = held[np.isin(names[held], known.classes)]
    if len(known.classes) < 2 or not len(held):
        return None
    sources = None if corpora is None else np.unique(corpora[seen], return_inverse=True)[1]
    state = _fit(copies, rows[seen], known, sources, start)
    clean = ({name: own[0][block] for name, own in copies.items()} for block in blocks(rows[held]))
    scores = np.vstack([head_scores(state, groups) for groups in clean])
    own = discriminant(scores, state["means"], state["total"]) / state["temperature"]
    logits = np.full((len(held), len(targets.classes)), UNSEEN_CLASS)
    logits[:, [targets.classes.index(name) for name in known.classes]] = own.clip(UNSEEN_CLASS / 2)
    return logits, targets.labels[held]


def _in_our_classes(start: Mapping[str, np.ndarray], classes: list[str]) -> np.ndarray | None:
    """(values, classes) weights that tell the shared classes apart, and say nothing of others."""
    matches = matched(classes, list(start))
    if len(set(matches.values())) < 2:
        return None
    mean = np.mean([start[name] for name in matches.values()], axis=0)
    return np.stack([start.get(matches.get(name, ""), mean) - mean for name in classes], axis=1)
