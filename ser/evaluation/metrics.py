"""Scores and calibration, and the units that count as independent in them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

CALIBRATION_BINS = 10
LEAST_CORRELATION = 0.03
"""The least correlation assumed among a speaker's clips, as a few speakers can agree by luck."""


@dataclass(frozen=True)
class Tally:
    """Clips counted by class on the last axis; other axes hold speakers or folds.

    Means run over the classes that have clips. Predicting any other class is just a miss.
    Unlike sklearn.metrics, it scores all speakers at once, and keeps the counts for the intervals.
    """

    hits: np.ndarray
    clips: np.ndarray
    predictions: np.ndarray

    @property
    def recall(self) -> np.ndarray:
        return self._where_present(self.hits / np.maximum(self.clips, 1))

    @property
    def precision(self) -> np.ndarray:
        return self._where_present(self.hits / np.maximum(self.predictions, 1))

    @property
    def f1(self) -> np.ndarray:
        return self._where_present(2 * self.hits / np.maximum(self.clips + self.predictions, 1))

    @property
    def uar(self) -> np.ndarray:
        return np.nanmean(self.recall, axis=-1)

    @property
    def war(self) -> np.ndarray:
        return self.hits.sum(axis=-1) / self.clips.sum(axis=-1)

    @property
    def macro_f1(self) -> np.ndarray:
        return np.nanmean(self.f1, axis=-1)

    def _where_present(self, scores: np.ndarray) -> np.ndarray:
        return np.where(self.clips > 0, scores, np.nan)


class Outcomes:
    """The true and predicted class of each clip, as places in the sorted `classes`."""

    def __init__(self, labels: ArrayLike, predicted: ArrayLike) -> None:
        both = np.stack([np.asarray(labels), np.asarray(predicted)])
        codes, classes = pd.factorize(both.ravel(), sort=True)
        self.classes: list[str] = classes.tolist()
        self.true, self.predicted = codes.reshape(2, -1)

    def confusion(self) -> np.ndarray:
        """Counts with a row for each true class and a column for each predicted one."""
        return _count_pairs(self.true, self.predicted, len(self.classes), len(self.classes))

    def pooled(self) -> Tally:
        matrix = self.confusion()
        return Tally(matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0))

    def by(self, groups: ArrayLike) -> tuple[list, Tally]:
        """The sorted groups, and a tally with a row for each."""
        rows, names = pd.factorize(np.asarray(groups), sort=True)
        shape, right = (len(names), len(self.classes)), self.true == self.predicted
        return names.tolist(), Tally(
            _count_pairs(rows[right], self.true[right], *shape),
            _count_pairs(rows, self.true, *shape),
            _count_pairs(rows, self.predicted, *shape),
        )


class Reliability(NamedTuple):
    """Bins of equal mass, from the least confident clips to the most."""

    confidence: np.ndarray
    accuracy: np.ndarray
    clips: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error (ECE)."""
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.clips))


def uar(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Unweighted average recall: the mean recall of the classes in `labels`."""
    return float(Outcomes(labels, predicted).pooled().uar)


def reliability(correct: ArrayLike, confidence: ArrayLike) -> Reliability:
    levels, level, ties = np.unique(confidence, return_inverse=True, return_counts=True)
    # Equally confident clips share their accuracy, so that bins have equal mass in any row order.
    # sklearn's calibration_curve would put them all in one bin.
    accuracy = np.bincount(level, weights=np.asarray(correct, float)) / ties
    ranked = np.repeat(np.column_stack([levels, accuracy]), ties, axis=0)
    bins = np.array_split(ranked, min(CALIBRATION_BINS, len(ranked)))
    means = np.array([rows.mean(axis=0) for rows in bins])
    return Reliability(means[:, 0], means[:, 1], np.array([len(rows) for rows in bins]))


def sampled_voices(speakers: ArrayLike, overlap: bool) -> np.ndarray:
    """Each clip's speaker, or "" where the clip is itself the independent unit.

    If the only speaker may also be in training, the score is about that voice and no other.
    """
    voices = np.asarray(speakers)
    by_clip = overlap and len(set(voices.tolist()) - {""}) < 2
    return np.full(len(voices), "") if by_clip else voices


def independent_groups(speakers: ArrayLike, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's group, and how many independent units each group stands for.

    A speaker is one unit. So is each clip with no speaker; those with the same `outcome` code
    form one group, so that there are few groups however many clips there are.
    """
    speaker, names = pd.factorize(np.asarray(speakers), sort=True)
    alone = (names == "")[speaker]
    keys, groups, clips = np.unique(
        np.where(alone, -1 - outcome, speaker), return_inverse=True, return_counts=True
    )
    return groups, np.where(keys < 0, clips, 1)


def _count_pairs(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
