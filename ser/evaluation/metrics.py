"""Scores and calibration, and the units that count as independent in them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CALIBRATION_BINS = 10
LEAST_CORRELATION = 0.03
"""Intervals assume this much between one speaker's clips: a few speakers can agree by luck."""


@dataclass(frozen=True)
class Tally:
    """Clips counted by class on the last axis; other axes hold speakers or folds.

    Means run over the classes that have clips. Predicting any other class is just a miss.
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
    def macro_precision(self) -> np.ndarray:
        return np.nanmean(self.precision, axis=-1)

    @property
    def macro_f1(self) -> np.ndarray:
        return np.nanmean(self.f1, axis=-1)

    def _where_present(self, scores: np.ndarray) -> np.ndarray:
        return np.where(self.clips > 0, scores, np.nan)


class Outcomes:
    """The true and predicted class of each clip, as places in the sorted `classes`."""

    def __init__(self, labels: ArrayLike, predicted: ArrayLike) -> None:
        both = np.stack([np.asarray(labels), np.asarray(predicted)])
        classes, codes = _encode(both.ravel())
        self.classes: list[str] = classes
        self.true, self.predicted = codes.reshape(2, -1)

    def confusion(self) -> np.ndarray:
        """Counts with a row for each true class and a column for each predicted one."""
        return _count_pairs(self.true, self.predicted, len(self.classes), len(self.classes))

    def pooled(self) -> Tally:
        matrix = self.confusion()
        return Tally(matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0))

    def by(self, groups: ArrayLike) -> tuple[list, Tally]:
        """The sorted groups, and a tally with a row for each."""
        names, rows = _encode(groups)
        shape, right = (len(names), len(self.classes)), self.true == self.predicted
        return names, Tally(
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
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.clips))


def uar(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Unweighted average recall: the mean recall of the classes in `labels`."""
    return float(Outcomes(labels, predicted).pooled().uar)


def calibration_error(correct: ArrayLike, confidence: ArrayLike) -> float:
    """Expected calibration error over ten bins of equal mass."""
    return reliability(correct, confidence).error


def reliability(correct: ArrayLike, confidence: ArrayLike) -> Reliability:
    levels, level, ties = np.unique(confidence, return_inverse=True, return_counts=True)
    # Equally confident clips share their accuracy, so row order cannot pick their bins.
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
    alone = overlap and len(set(voices.tolist()) - {""}) < 2
    return np.full(len(voices), "") if alone else voices


def names_speakers(speakers: ArrayLike) -> bool:
    return bool((np.asarray(speakers) != "").any())


def independent_groups(speakers: ArrayLike, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's group, and how many independent units each group stands for.

    A speaker is one unit. So is each clip with no speaker; those with the same `outcome` code
    form one group, so that there are few groups however many clips there are.
    """
    names, speaker = _encode(speakers)
    alone = np.array([name == "" for name in names])[speaker]
    keys, groups, clips = np.unique(
        np.where(alone, -1 - outcome, speaker), return_inverse=True, return_counts=True
    )
    return groups, np.where(keys < 0, clips, 1)


def _encode(values: ArrayLike) -> tuple[list, np.ndarray]:
    # Hashing is much faster than sorting an array of Python strings.
    items = np.asarray(values).tolist()
    names = sorted(set(items))
    place = {name: index for index, name in enumerate(names)}
    return names, np.array([place[item] for item in items], dtype=np.int64)


def _count_pairs(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
