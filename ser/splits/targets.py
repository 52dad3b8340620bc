"""The labels of a training part, and the speaker-disjoint folds inside it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Targets:
    """Classes and sessions are numbered as they first appear, so their names change nothing."""

    classes: list[str]
    labels: np.ndarray
    sessions: np.ndarray

    @classmethod
    def of(cls, labels: Sequence[str], sessions: Sequence[str]) -> "Targets":
        return cls(list(dict.fromkeys(labels)), _numbered(labels), _numbered(sessions))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> "Targets":
        return Targets(self.classes, self.labels[rows], self.sessions[rows])

    def balancing_weights(self) -> np.ndarray:
        """A weight for each class that makes all count alike. It averages 1 over the clips."""
        counts = np.bincount(self.labels, minlength=len(self.classes))
        return len(self) / np.count_nonzero(counts) / np.maximum(counts, 1)

    def inner_folds(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows to fit on and rows to score, with no session on both sides."""
        from sklearn.model_selection import GroupKFold

        if (count := min(count, len(np.unique(self.sessions)))) > 1:
            # GroupKFold deals the highest of equally large groups first, and we want the earliest.
            for seen, held in GroupKFold(count).split(self.labels, groups=-self.sessions):
                if len(np.unique(self.labels[seen])) > 1:
                    yield seen, held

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
