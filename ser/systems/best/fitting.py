"""Fitting `best` to one training part, for new speakers or for whole new corpora."""

from collections.abc import Mapping, Sequence

import numpy as np

from ser.classifiers import ridge
from ser.classifiers.calibration import fit_temperature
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
CLIPS_A_PENALTY, PENALTIES, COMBINER_TRUST = 1000, (0.4, 4.0), 0.8
# For other corpora, a smoother head does better, and training's speakers say less of the errors.
CLIPS_A_PENALTY_ACROSS, COMBINER_TRUST_ACROSS = 150, 0.25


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
    if corpora is None:
        return state
    factors = [
        _caution_on(corpora == corpus, copies, rows, targets, corpora, start or {})
        for corpus in (np.unique(corpora) if corpora.any() else [])
    ]
    temperature = state["temperature"] * np.median([f for f in factors if f] or [1])
    return state | {"temperature": np.array(temperature), "across_corpora": np.array(True)}


def _fit(
    copies: Copies, rows: np.ndarray, targets: Targets, corpora: np.ndarray | None, start: Start
) -> State:
    penalty, trust = np.clip(len(rows) / CLIPS_A_PENALTY, *PENALTIES), COMBINER_TRUST
    if corpora is not None:
        penalty, trust = max(1, len(rows) / CLIPS_A_PENALTY_ACROSS), COMBINER_TRUST_ACROSS
    state: State = {}
    held_out = []
    for name in sorted(copies):
        scaling = fit_scaling(copies[name], rows, targets, corpora)
        weights = _in_our_classes(start.get(name, {}), targets.classes)
        head, scores = ridge.fit(copies[name], rows, targets, scaling, penalty, weights)
        state |= nested(f"head.{name}", head)
        held_out.append(scores)
    return state | fit_combiner(np.dstack(held_out), targets, trust)


def _caution_on(
    held: np.ndarray,
    copies: Copies,
    rows: np.ndarray,
    targets: Targets,
    corpora: np.ndarray,
    start: Start,
) -> float:
    """How many times its own temperature a model needs on a corpus that it never heard, or 0."""
    names = np.take(targets.classes, targets.labels)
    others = Targets.of(names[~held].tolist(), targets.sessions[~held].tolist())
    tested = held & np.isin(names, others.classes)
    if len(others.classes) < 2 or not tested.any():
        return 0
    sources = np.unique(corpora[~held], return_inverse=True)[1]
    state = _fit(copies, rows[~held], others, sources, start)
    clean = (
        {name: own[0][block] for name, own in copies.items()} for block in blocks(rows[tested])
    )
    scores = np.vstack([head_scores(state, groups) for groups in clean])
    evidence = discriminant(scores, state["means"], state["total"]) / state["temperature"]
    labels = np.array([others.classes.index(name) for name in names[tested]])
    return float(fit_temperature(evidence, labels))


def _in_our_classes(start: Mapping[str, np.ndarray], classes: list[str]) -> np.ndarray | None:
    """(values, classes) weights that tell the shared classes apart, and say nothing of others."""
    matches = matched(classes, list(start))
    if len(set(matches.values())) < 2:
        return None
    mean = np.mean([start[name] for name in matches.values()], axis=0)
    return np.stack([start.get(matches.get(name, ""), mean) - mean for name in classes], axis=1)
