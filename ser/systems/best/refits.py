"""Whole refits without some speakers, which show how much less sure `best` must be.

The weighting saw the labels of every training speaker, so the heads' held-out scores are too good.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from ser.classifiers.calibration import UNSEEN_CLASS, fit_temperature
from ser.classifiers.ratings import margin_for
from ser.core.state import Groups, State
from ser.splits.targets import Targets
from ser.systems.best import model

REFITS, FEW_CLIPS, MOST_REFITTED = 3, 600, 2000
"""Calibration refits without each third of the speakers or, past `FEW_CLIPS`, without one."""
ONE_REFITS_NOISE = 1.3
"""A third of the speakers can ask for this much more softening by chance."""


class Refits:
    """`fit` and `values` take rows of `targets`. With `corpora`, each of those is left out."""

    def __init__(
        self,
        fit: Callable[[np.ndarray, Targets], State],
        values: Callable[[np.ndarray], Iterator[Groups]],
        targets: Targets,
        corpora: np.ndarray | None,
    ) -> None:
        self._values, self._targets, self._by_corpus = values, targets, corpora is not None
        self._tests: list[tuple[np.ndarray, np.ndarray]] = []
        self._errors: list[list[float]] = [[] for _ in targets.ratings.T]
        names = targets.names()
        for seen, held in _splits(targets, corpora):
            rated = np.flatnonzero(~np.isnan(targets.ratings[seen]).all(axis=0))
            labels = names[seen].tolist() if len(set(names[seen]) - {""}) > 1 else [""] * len(seen)
            sessions, ratings = targets.sessions[seen].tolist(), targets.ratings[seen][:, rated]
            known = Targets.of(labels, sessions, ratings)
            testable = held[np.isin(names[held], known.classes)]
            if len(testable) or len(rated):
                state = fit(seen, known)
            if len(testable):
                self._test_classes(state, known.classes, testable)
            if len(rated):
                self._test_ratings(state, rated, held)

    def softening(self) -> float:
        """A factor for the temperature."""
        if not self._tests:
            return 1.0
        if self._by_corpus:
            return float(np.median([fit_temperature(*test) for test in self._tests]))
        factor = float(fit_temperature(*map(np.concatenate, zip(*self._tests, strict=True))))
        return max(factor / (ONE_REFITS_NOISE if len(self._tests) == 1 else 1), 1)

    def widening(self) -> np.ndarray:
        """A factor for each rating's margin, which never narrows it."""
        return np.array([max(margin_for(np.array(own)), 1) if own else 1 for own in self._errors])

    def _test_classes(self, state: State, classes: list[str], held: np.ndarray) -> None:
        scores = np.vstack([model.head_scores(state, groups) for groups in self._values(held)])
        own = model.discriminant(scores, state["means"], state["total"]) / state["temperature"]
        logits = np.full((len(held), len(self._targets.classes)), UNSEEN_CLASS)
        columns = [self._targets.classes.index(name) for name in classes]
        logits[:, columns] = own.clip(UNSEEN_CLASS / 2)
        self._tests.append((logits, self._targets.labels[held]))

    def _test_ratings(self, state: State, rated: np.ndarray, held: np.ndarray) -> None:
        """Errors are kept as shares of the refit's own margin."""
        predicted = np.vstack([model.rated(state, groups) for groups in self._values(held)])
        errors = predicted[..., 0] - self._targets.ratings[held][:, rated]
        for rating, own, margin in zip(rated, errors.T, state["ratings.margin"], strict=True):
            self._errors[rating].extend(own[~np.isnan(own)] / (margin + 1e-12))


def _splits(targets: Targets, corpora: np.ndarray | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows that each refit sees, and those that it is tested on."""
    if corpora is not None:
        masks = [corpora == corpus for corpus in np.unique(corpora)]
        return [(np.flatnonzero(~own), np.flatnonzero(own)) for own in masks]
    sample, count = targets.sample(MOST_REFITTED, 0), REFITS if len(targets) <= FEW_CLIPS else 1
    folds = islice(targets[sample].inner_folds(REFITS), count)
    return [(sample[seen], sample[held]) for seen, held in folds]
