"""The classes and ratings of a training part, and the speaker-disjoint folds inside it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

NO_CLASS = -1


@dataclass(frozen=True)
class Targets:
    """Classes and sessions are numbered as they first appear, so their names change nothing.

    Only a system that predicts ratings gets `ratings`, and clips whose label is `NO_CLASS`.
    """

    classes: list[str]
    labels: np.ndarray
    sessions: np.ndarray
    ratings: np.ndarray
    """(clips, ratings), with NaN where one is missing."""

    @classmethod
    def of(
        cls, labels: Sequence[str], sessions: Sequence[str], ratings: np.ndarray | None = None
    ) -> "Targets":
        """An empty label is no class."""
        classes = list(dict.fromkeys(filter(None, labels)))
        numbers = _numbered(["", *labels])[1:] + NO_CLASS
        rated = np.zeros((len(labels), 0)) if ratings is None else ratings
        return cls(classes, numbers, _numbered(sessions), rated)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> "Targets":
        return Targets(self.classes, self.labels[rows], self.sessions[rows], self.ratings[rows])

    @property
    def classed(self) -> np.ndarray:
        """The rows that have a class."""
        return np.flatnonzero(self.labels != NO_CLASS)

    def names(self) -> np.ndarray:
        """Each clip's class, or "" for none."""
        return np.take([*self.classes, ""], self.labels)

    def clip_weights(self) -> np.ndarray:
        """Each clip has its class's balancing weight, or else 1."""
        if not len(self.classed):
            return np.ones(len(self))
        return np.append(self[self.classed].balancing_weights(), 1.0)[self.labels]

    def balancing_weights(self) -> np.ndarray:
        """A weight for each class that makes all count alike. It averages 1 over the clips."""
        counts = np.bincount(self.labels, minlength=len(self.classes))
        return len(self) / np.count_nonzero(counts) / np.maximum(counts, 1)

    def inner_folds(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows to fit on and rows to score, with no session on both sides.

        They are those of scikit-learn's GroupKFold, whose import would add a second to a stage.
        """
        _, sessions, sizes = np.unique(self.sessions, return_inverse=True, return_counts=True)
        if (count := min(count, len(sizes))) < 2:
            return
        fold_of, loads = np.empty(len(sizes), int), np.zeros(count)
        for session in np.argsort(-sizes, kind="stable"):
            fold_of[session] = loads.argmin()
            loads[fold_of[session]] += sizes[session]
        for held in (fold_of[sessions] == fold for fold in range(count)):
            if not self.classes or len(set(self.labels[~held]) - {NO_CLASS}) > 1:
                yield np.flatnonzero(~held), np.flatnonzero(held)

    def sample(self, most: int, seed: int) -> np.ndarray:
        """At most `most` rows, in order, taking rare classes whole."""
        shuffled = np.random.default_rng(seed).permutation(len(self))
        place = np.empty(len(self), int)
        for label in np.unique(self.labels):
            rows = shuffled[self.labels[shuffled] == label]
            place[rows] = np.arange(len(rows))
        return np.sort(np.argsort(place, kind="stable")[:most])


def _numbered(names: Iterable[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])
